// Turns random bits into uniform and normal numbers.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

inline constexpr int64_t normal_block = 16;

template <Isa isa, class T>
struct RandomLoops {
  // One number in [from, to) for each word.
  static void uniform(const uint32_t* words, T* target, int64_t count, T from, T to)
    requires(sizeof(T) == 4);
  // Replaces blocks of numbers in [0, 1) by normal ones, with the transform of Box and Muller.
  // The first half of a block gives the radii and the second half the angles.
  static void normal(T* values, int64_t blocks, T mean, T std);
};

}  // namespace glass::cpu
