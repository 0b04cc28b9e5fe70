// The gradients of a product `left @ right`, of matrices or batches of them.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

// Each is computed by rows or by columns, as its factor is stored. So the gradient of `weight.T`
// arrives at `weight` contiguous, and becomes its `.grad` without a copy.
Tensor left_factor(const Tensor& grad, const Tensor& left_layout, const Tensor& right);
Tensor right_factor(const Tensor& grad, const Tensor& left, const Tensor& right_layout);

// `grad * factor`, at no cost when the factor is 1.
Tensor scaled(const Tensor& grad, Scalar factor);

}  // namespace glass::gradient
