// What the gradients of ops/bessel.yaml call.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

// `first_order / x`, where `first_order` is i1(x) or i1e(x), with its limit of one half at zero.
Tensor bessel_ratio(const Tensor& first_order, const Tensor& x);

}  // namespace glass::gradient
