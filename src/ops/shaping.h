// Gradients of the shaping family.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor repeat(const Tensor& grad, IntList input_sizes, IntList repeats);
Tensor roll(const Tensor& grad, IntList shifts, IntList dims);

}  // namespace glass::gradient
