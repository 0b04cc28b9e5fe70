// Gradients of the scatter family.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

// Extends the gradient of the corner of `src` that was scattered with zeros for the rest.
Tensor scattered(const Tensor& corner, IntList src_sizes);

std::array<Tensor, 2> scatter_reduce(const Tensor& grad, const Tensor& input, int64_t dim,
                                     const Tensor& index, const Tensor& src,
                                     std::string_view reduce, bool include_self,
                                     const Tensor& result);

}  // namespace glass::gradient
