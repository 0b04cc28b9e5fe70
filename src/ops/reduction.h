// Gradients of reductions.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor sum(const Tensor& grad, IntList sizes, std::optional<IntList> dim);

}  // namespace glass::gradient
