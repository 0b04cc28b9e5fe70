// What a generated pointwise loop reads through.
#pragma once

#include "cpu/pointwise_loops.h"
#include "cpu/simd.h"
#include "cpu/simd_math.h"

namespace glass::cpu::loops {
namespace {

using simd::lanes;
using simd::splat;

// Loops see only whole vectors: cpu/pointwise.cpp pads a tail, so it runs the same code as the
// rest.
template <class T>
class Input {
 public:
  Input(const LoopOperands& operands, int which)
      : values_(static_cast<const T*>(operands.inputs[which])),
        is_repeated_(operands.is_repeated[which]),
        first_(simd::load(values_)) {}

  // A repeated vector stays in a register. Loading it again and again would stall whenever its
  // address matched, in the low bits, that of a store still on its way to memory.
  simd::Vec<T> at(int64_t index) const {
    return is_repeated_ ? first_ : simd::load(values_ + index);
  }
  simd::Vec<T> first() const { return first_; }

 private:
  const T* values_;
  bool is_repeated_;
  simd::Vec<T> first_;
};

}  // namespace
}  // namespace glass::cpu::loops
