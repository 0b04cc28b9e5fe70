// The helper of the gradient of a Dirichlet draw.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor dirichlet(const Tensor& grad, const Tensor& concentration, const Tensor& draw);

}  // namespace glass::gradient
