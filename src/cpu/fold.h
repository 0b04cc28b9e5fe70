// The engine behind every reduction: it folds any set of dimensions, under any strides.
#pragma once

#include "core/tensor.h"
#include "cpu/copy.h"
#include "cpu/vectorized/fold.h"

namespace glass::cpu {

// Folds the dimensions of `input` whose bits are set in `dims`.
//
// `result` is contiguous, with one element for each position in the other dimensions. The work is
// done in its dtype: float32, float64, int64 (the first four folds) or bool (Max and Min). `input`
// may have any dtype. `centers` is laid out like `result`, and is zero if left out.
void fold(const Tensor& result, const Tensor& input, uint64_t dims, Fold kind,
          const Tensor& centers = {});

// Where to work out a contiguous `result` in `dtype`: the result itself, if it has that dtype.
inline Tensor stand_in(const Tensor& result, DType dtype) {
  return result.dtype() == dtype ? result : Tensor::empty(result.sizes(), dtype);
}

// Copies what was worked out in a stand-in to the result.
inline void deliver(const Tensor& result, const Tensor& worked_out) {
  if (!worked_out.is(result)) copy_elements(result, worked_out);
}

// Replaces each element of a contiguous tensor with `change(element)`.
template <class T, class Change>
void update_each(const Tensor& tensor, Change change) {
  T* elements = tensor.data<T>();
  for (int64_t i = 0, count = tensor.numel(); i < count; ++i) elements[i] = change(elements[i]);
}

}  // namespace glass::cpu
