// What the joining family's shape rules, kernels and gradients share.
#pragma once

#include "core/tensor.h"

namespace glass {

// `cat` passes over a tensor of shape [0], whatever the shapes of the others.
inline bool is_placeholder(const Tensor& tensor) {
  return tensor.dim() == 1 && tensor.numel() == 0;
}

// Channels-last only if all the tensors are.
MemoryFormat common_format(TensorList tensors);

// Marks, for the generator, a list of which a gradient needs only the sizes.
inline TensorList layout(TensorList tensors) { return tensors; }

namespace gradient {

Tensors cat(const Tensor& grad, TensorList tensors, int64_t dim, IntList wanted);

}  // namespace gradient
}  // namespace glass
