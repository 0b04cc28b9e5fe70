// Gradients of views: each puts the incoming gradient back where its elements came from.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor permute(const Tensor& grad, IntList dims);
Tensor select(const Tensor& grad, IntList sizes, int64_t dim, int64_t index);
Tensor slice(const Tensor& grad, IntList sizes, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step);
Tensor diagonal(const Tensor& grad, IntList sizes, int64_t offset, int64_t dim1, int64_t dim2);
Tensor unfold(const Tensor& grad, IntList sizes, int64_t dimension, int64_t size, int64_t step);
// For the pieces of `split` and `unbind`.
Tensor join(TensorList grads, IntList sizes, int64_t dim);
Tensor as_strided(const Tensor& grad, const Tensor& input_layout, IntList stride,
                  std::optional<int64_t> storage_offset);

}  // namespace glass::gradient
