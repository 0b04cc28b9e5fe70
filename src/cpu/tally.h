// Counts how many items fall in each of some bins.
#pragma once

#include <algorithm>

#include "core/allocator.h"
#include "core/parallel.h"
#include "core/tensor.h"

namespace glass::cpu {

// `counts` is contiguous and int64. An item is passed over if `bin_of(item)` is not one of its
// bins. Each thread has counts of its own; they are integers, so the cuts make no difference.
template <class BinOf>
void tally(const Tensor& counts, int64_t items, const BinOf& bin_of) {
  const int64_t bins = counts.numel();
  const int64_t shares =
      std::clamp<int64_t>(items / std::max(4 * bins, elements_per_grain), 1, thread_count());
  const int64_t share_length = divide_up(items, shares);
  const int64_t spacing = bins + memory_alignment;  // no two threads write to one cache line
  auto* const totals = counts.data<int64_t>();
  const Scratch<int64_t> others((shares - 1) * spacing);
  parallel_tasks(shares, [&](int64_t share) {
    int64_t* const own = share == 0 ? totals : &others[(share - 1) * spacing];
    std::fill_n(own, bins, 0);
    const BinOf find = bin_of;  // these copies are ones that the stores cannot change
    const uint64_t limit = bins;
    for (int64_t i = share * share_length, end = std::min(items, i + share_length); i < end; ++i) {
      if (const uint64_t bin = find(i); bin < limit) ++own[bin];
    }
  });
  for (int64_t share = 1; share < shares; ++share) {
    for (int64_t bin = 0; bin < bins; ++bin) totals[bin] += others[(share - 1) * spacing + bin];
  }
}

}  // namespace glass::cpu
