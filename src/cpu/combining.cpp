// Lists the ways to choose some positions out of many.
#include "generated/combining.h"

#include <algorithm>

namespace glass::cpu {

// A row follows from the one before: its last position that can still grow does so, and those after
// it start again.
void combination_indices(const Tensor& result, int64_t count, int64_t r, bool with_replacement,
                         Device /*device*/) {
  const int64_t gap = with_replacement ? 0 : 1;
  auto* row = result.data<int64_t>();
  for (int64_t i = 0; i < r; ++i) row[i] = i * gap;
  for (int64_t left = result.size(0) - 1; left > 0; --left) {
    row = std::copy_n(row, r, row + r) - r;
    int64_t growing = r - 1;
    while (row[growing] == count - 1 - (r - 1 - growing) * gap) --growing;
    ++row[growing];
    for (int64_t i = growing + 1; i < r; ++i) row[i] = row[i - 1] + gap;
  }
}

}  // namespace glass::cpu
