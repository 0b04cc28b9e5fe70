// The handwritten gradients of ops/activation.yaml.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor leaky_relu_in_place(const Tensor& grad, const Tensor& result, double negative_slope);

}  // namespace glass::gradient
