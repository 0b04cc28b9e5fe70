// The gradient of the matrix exponential.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor matrix_exp(const Tensor& grad, const Tensor& input);

}  // namespace glass::gradient
