// The shape of a pointwise op's generated inner loop.
#pragma once

#include <cstdint>

namespace glass {

inline constexpr int max_pointwise_inputs = 7;

// Every input has the compute dtype. It is an array, or else one vector of a repeated value.
struct LoopOperands {
  void* result;
  const void* inputs[max_pointwise_inputs];
  bool is_repeated[max_pointwise_inputs];
};

using InnerLoop = void (*)(const LoopOperands& operands, int64_t count);

}  // namespace glass
