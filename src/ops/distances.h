// The gradient of `pdist`.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor pdist(const Tensor& grad, const Tensor& input, double p, const Tensor& result);

}  // namespace glass::gradient
