// What the normalizations' shape rules, gradients and kernels share.
#pragma once

#include "core/tensor.h"

namespace glass {

// The layout in which batch norm and group norm work on `input`.
inline MemoryFormat channel_norm_format(const Tensor& input) {
  return input.is_contiguous() ? MemoryFormat::Contiguous : input.suggested_format();
}

namespace gradient {

std::array<Tensor, 2> rms_norm(const Tensor& grad, const Tensor& input, IntList normalized_shape,
                               const Tensor& weight, const Tensor& rstd, double eps,
                               IntList wanted);

}  // namespace gradient
}  // namespace glass
