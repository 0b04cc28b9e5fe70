// The dtype of a result, from operands in three tiers: tensors with dimensions, tensors without,
// and Python numbers. A lower tier counts only if it is of a higher category than those above it,
// so float16 * 2.5 stays float16, while int64 * 2.5 becomes float32.
#pragma once

#include "core/tensor.h"

namespace glass {

class Promotion {
 public:
  void add(const Tensor& tensor) { add(tensor.dim() > 0 ? 0 : 1, tensor.dtype()); }
  void add(const Scalar& number) { add(2, number.dtype()); }

  DType result() const {
    std::optional<DType> winner;
    for (const std::optional<DType>& tier : tiers_) {
      if (!tier) continue;
      if (winner && is_floating(*winner) && is_complex(*tier)) {
        winner = complex_dtype(*winner);  // the precision stays that of the higher tier
      } else if (!winner || category_of(*tier) > category_of(*winner)) {
        winner = tier;
      }
    }
    return winner.value_or(default_dtype());
  }

 private:
  void add(int tier, DType dtype) {
    std::optional<DType>& so_far = tiers_[tier];
    so_far = so_far && *so_far != dtype ? promote(*so_far, dtype) : dtype;
  }

  std::optional<DType> tiers_[3];
};

}  // namespace glass
