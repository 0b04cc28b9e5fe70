// The inner loop of floating-point ranges.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

template <Isa isa, class T>
struct RangeKernels {
  // target[i] = origin + step * (first + i), worked out in float64 and rounded to T once.
  static void fill(T* target, int64_t count, double origin, double step, int64_t first);
};

}  // namespace glass::cpu
