// Cuts lists of floating tensors into batches for one launch each.
//
// Note [One launch, many tensors]
// A model has hundreds of parameters, and most are too small to repay a launch. So the addresses of
// up to 64 travel as one argument, and each block looks up which piece of which tensor is its own.
#pragma once

#include "core/function_ref.h"
#include "cuda/kernels/tensor_batch.h"
#include "cuda/launch.h"
#include "ops/tensor_lists.h"

namespace glass::cuda {

struct Batch {
  Grid grid() const { return {tensors.block_ends[tensors.count - 1], 256}; }

  TensorBatch tensors;
  DType dtype;
  int64_t first_item;  // its place in the lists
};

// Item i of each list has the same shape, and any dtype and strides. A list may be empty.
// `is_written` says which lists `run` changes, and `can_share` whether two items may go together.
void for_each_batch(Span<TensorList> lists, IsWritten is_written,
                    FunctionRef<bool(int64_t, int64_t)> can_share,
                    FunctionRef<void(const Batch&)> run);

}  // namespace glass::cuda
