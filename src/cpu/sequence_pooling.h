// Max pooling of sequences where they lie, which is quicker when the positions are not wanted.
#pragma once

#include "core/tensor.h"
#include "cpu/vectorized/pooling.h"

namespace glass::cpu {

// Pools the last dimension. Returns false, having done nothing, if the tensors do not suit it.
bool try_pool_sequences(const Tensor& output, const Tensor& input, const PoolAxis& axis,
                        int64_t kernel_size, int64_t stride);

}  // namespace glass::cpu
