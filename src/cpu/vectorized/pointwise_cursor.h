// What a generated pointwise loop reads and writes through.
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
class Cursor {
 public:
  explicit Cursor(const LoopOperands& operands) : operands_(operands) {}

  simd::Vec<T> input(int which, int64_t index) const {
    const auto* values = static_cast<const T*>(operands_.inputs[which]);
    return simd::load(values + (index & operands_.index_masks[which]));
  }

  void store(int64_t index, simd::Vec<T> value) const {
    simd::store(static_cast<T*>(operands_.result) + index, value);
  }

 private:
  LoopOperands operands_;  // a copy, which the compiler keeps in registers
};

}  // namespace
}  // namespace glass::cpu::loops
