// Which integers a random op may put in a dtype. Checks and kernels share this.
#pragma once

#include <cstdint>
#include <optional>

#include "core/dtype.h"

namespace glass {

struct IntegerRange {
  int64_t first;
  uint64_t count;  // zero stands for 2^64
};

// [from, to), or from `from` to the most that `dtype` counts exactly. A floating dtype's range is
// narrowed where rounding would leave it. Throws if the range is empty or does not fit.
IntegerRange integer_range(DType dtype, int64_t from, std::optional<int64_t> to);

}  // namespace glass
