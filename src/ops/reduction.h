// What all reductions share: which dimensions go, the shape that is left, and the way back.
#pragma once

#include "core/tensor.h"

namespace glass {

using DimList = std::optional<IntList>;

// Bit d is set if dimension d is reduced. None and an empty list both mean all.
uint64_t reduced_dims(DimList dims, int64_t rank);
Dims reduced_sizes(IntList sizes, uint64_t dims, bool keepdim);
Dims reduced_sizes(IntList sizes, DimList dims, bool keepdim);
// How many elements go into each result.
int64_t reduced_count(IntList sizes, DimList dims);

// The length of a dimension, where a tensor without dimensions counts as a line of one element.
int64_t line_length(IntList sizes, int64_t dim);

// `dtype` if it is given, int64 for integers and bool, and otherwise the input's.
DType accumulating_dtype(const Tensor& input, std::optional<DType> dtype);

namespace gradient {

// Gives a reduction's result the dimensions that it lost, with size 1.
Tensor with_kept_dims(const Tensor& result, IntList sizes, DimList dims, bool keepdim);
// The same, expanded to `sizes`.
Tensor spread(const Tensor& result, IntList sizes, DimList dims, bool keepdim);

Tensor prod(const Tensor& grad, const Tensor& input, int64_t dim, bool keepdim);
Tensor logsumexp(const Tensor& grad, const Tensor& input, const Tensor& result, IntList dims,
                 bool keepdim);

}  // namespace gradient
}  // namespace glass
