// Gradients of arithmetic that are not one fused loop.
#pragma once

#include "generated/arithmetic.h"

namespace glass::gradient {

// `alpha` is nearly always one, and then the gradient passes through without a copy.
inline Tensor scale(const Tensor& grad, Scalar alpha) {
  return alpha.to<double>() == 1 ? grad : ops::mul(grad, alpha);
}

}  // namespace glass::gradient
