// The helpers of the gradients of running totals.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

// Moves each element one place on along `dim`. The last drops out, and `first` comes in.
Tensor shifted(const Tensor& tensor, int64_t dim, Scalar first);

Tensor logcumsumexp(const Tensor& grad, const Tensor& input, const Tensor& result, int64_t dim);
Tensor recurrence_links(const Tensor& grad, const Tensor& links, const Tensor& result, int64_t dim,
                        bool reverse);

}  // namespace glass::gradient
