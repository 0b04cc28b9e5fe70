// The inner loops of non-maximum suppression and of region alignment.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

// One box, or with pointers for `T`, the columns of a list of boxes.
template <class T>
struct Box {
  T left, top, right, bottom, area;
};

template <Isa isa, class T>
struct DetectionKernels {
  // Whether the intersection over union of `box` and any of the others exceeds the threshold.
  static bool overlaps_any(const Box<T>& box, const Box<T*>& others, int64_t count, T threshold);
  static void add_scaled(T* target, const T* source, T weight, int64_t count);
};

}  // namespace glass::cpu
