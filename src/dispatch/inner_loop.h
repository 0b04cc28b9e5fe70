// The shape of a pointwise op's generated inner loop.
#pragma once

#include <cstdint>

namespace glass {

inline constexpr int max_pointwise_inputs = 7;

// Every input has the compute dtype. Element i of input k is `inputs[k][i & index_masks[k]]`: a
// mask of all ones walks an array, and a mask of zero stays on one vector of a repeated value.
struct LoopOperands {
  void* result;
  const void* inputs[max_pointwise_inputs];
  int64_t index_masks[max_pointwise_inputs];
};

using InnerLoop = void (*)(const LoopOperands& operands, int64_t count);

}  // namespace glass
