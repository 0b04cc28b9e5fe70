// The second derivative of an embedding.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, int64_t padding_idx,
                          bool scale_grad_by_freq);

}  // namespace glass::gradient
