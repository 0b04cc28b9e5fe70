// Copies in which each dimension picks its own indices, whatever the others pick: padding,
// nearest-neighbour resizing and channel shuffles.
#pragma once

#include "core/tensor.h"

namespace glass::cpu {

// Of a tensor that is known to be contiguous or else channels-last.
inline MemoryFormat dense_format(const Tensor& tensor) {
  if (tensor.is_contiguous()) return MemoryFormat::Contiguous;
  return tensor.dim() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

// The indices that one dimension picks: those in `head`, `count` in plain order, and those in
// `tail`.
struct Picks {
  int64_t size() const { return head.size() + count + tail.size(); }
  int64_t operator[](int64_t i) const {
    const int64_t after_head = i - head.size();
    if (after_head < 0) return head[i];
    return after_head < count ? first + after_head : tail[after_head - count];
  }

  Dims head;
  int64_t first = 0;
  int64_t count = 0;
  Dims tail;
};

// Along dimension `first_dim + d`, element i of `result` is element `picks[d][i]` of `input`.
// `result` is not empty, and is contiguous or channels-last.
void remap(const Tensor& result, const Tensor& input, int64_t first_dim, Span<Picks> picks);

// The transpose, in float32 or float64: each element of `result` is the sum of those of `mapped`
// that `remap` would copy from it. Neither is empty.
void remap_backward(const Tensor& result, const Tensor& mapped, int64_t first_dim,
                    Span<Picks> picks);

}  // namespace glass::cpu
