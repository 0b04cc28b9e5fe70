// The inner loop of the losses that are multiples of Huber's.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

template <Isa isa, class T>
struct LossLoops {
  static double huber_sum(const T* input, const T* target, T threshold, int64_t count);
};

}  // namespace glass::cpu
