// The gradients of ops whose results are chosen from among their input's elements.
#pragma once

#include "ops/reduction.h"

namespace glass::gradient {

// Divides each gradient evenly among the elements that equal its result.
Tensor among_ties(const Tensor& grad, const Tensor& input, const Tensor& result, DimList dims,
                  bool keepdim);
// The same for one result from all elements, except that NaN ties with NaN.
Tensor among_ties(const Tensor& grad, const Tensor& input, const Tensor& result);

// Gives each gradient to the element at its index.
Tensor to_chosen(const Tensor& grad, IntList sizes, int64_t dim, const Tensor& indices,
                 bool keepdim);

}  // namespace glass::gradient
