// What the padding family's shape rules, kernels and gradients share.
#pragma once

#include <algorithm>

#include "core/tensor.h"

namespace glass {

// The padding of one dimension. Its widths may be negative.
struct Margin {
  // The pair in `padding` for dimension `dim` of a tensor with `rank` dimensions.
  Margin(IntList padding, int64_t dim, int64_t rank)
      : before(padding[2 * (rank - 1 - dim)]), after(padding[2 * (rank - 1 - dim) + 1]) {}

  // The first element that survives cropping, and how many of `size` do.
  int64_t first_kept() const { return -std::min<int64_t>(before, 0); }
  int64_t kept(int64_t size) const {
    return checked_add(size + std::min<int64_t>(before, 0), std::min<int64_t>(after, 0));
  }

  int64_t before;
  int64_t after;
};

namespace gradient {

Tensor constant_pad(const Tensor& grad, IntList pad);

}  // namespace gradient
}  // namespace glass
