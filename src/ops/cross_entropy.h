// The gradient of the fused cross-entropy.
#pragma once

#include <string_view>

#include "core/tensor.h"

namespace glass::gradient {

// Either gradient may be undefined. The second is there only for derivatives of a higher order.
Tensor softmax_nll_loss(const Tensor& grad_loss, const Tensor& grad_probabilities,
                        const Tensor& probabilities, const Tensor& target, const Tensor& weight,
                        std::string_view reduction, int64_t ignore_index);

}  // namespace glass::gradient
