// The gradient of an affine grid.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor affine_grid(const Tensor& grad, IntList size, bool align_corners);

}  // namespace glass::gradient
