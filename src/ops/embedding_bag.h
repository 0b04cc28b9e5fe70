// The gradient of a sum of lookups.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor sum_lookups(const Tensor& grad, const Tensor& sources, const Tensor& targets,
                   const Tensor& weights, int64_t table_rows, bool scale_grad_by_freq);

}  // namespace glass::gradient
