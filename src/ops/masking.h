// A check and a gradient of the masking family.
#pragma once

#include "core/tensor.h"

namespace glass {

inline void check_is_bool(const Tensor& mask) {
  check(mask.dtype() == DType::Bool, "the mask must be bool, not {}", mask.dtype());
}

namespace gradient {

Tensor masked_source(const Tensor& grad, const Tensor& mask, IntList source_sizes);

}  // namespace gradient
}  // namespace glass
