// What the gradients of ops/probability.yaml call.
#pragma once

#include "dispatch/value.h"

namespace glass::gradient {

// Throws: as in PyTorch, `function` has no derivative in its first argument.
Tensor of_first_argument(const char* function);
Tensor gamma_density(const Tensor& shape, const Tensor& x);
Tensor zeta(const Tensor& grad, Operand power, const Tensor& start);

}  // namespace glass::gradient
