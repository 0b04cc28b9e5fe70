// What all losses share, and the gradients of those that compare element by element.
#pragma once

#include <string_view>

#include "core/tensor.h"

namespace glass {

enum class Reduction : uint8_t { None, Sum, Mean };

// Throws a ValueError for any other name.
Reduction parse_reduction(std::string_view name);
Tensor reduce_terms(const Tensor& terms, std::string_view reduction);

// Throws if autograd would want a gradient for `weight`, which may be undefined.
void check_is_constant(const Tensor& weight, std::string_view name);

// A Huber loss with this threshold is a parabola throughout.
inline constexpr double no_threshold = __builtin_inf();

namespace gradient {

// From the gradient of a loss, that of its terms before they were weighted and reduced.
Tensor of_terms(const Tensor& grad, IntList sizes, const Tensor& weight,
                std::string_view reduction);

Tensor huber_loss(const Tensor& grad, const Tensor& input, const Tensor& target,
                  std::string_view reduction, double threshold, double scale);
Tensor huber_curvature(const Tensor& grad, const Tensor& input, const Tensor& target,
                       double threshold, double scale);
Tensor binary_cross_entropy(const Tensor& grad_terms, const Tensor& input, const Tensor& target);
Tensor logit_loss_slope(const Tensor& input, const Tensor& target, const Tensor& pos_weight);
Tensor logit_loss_target_slope(const Tensor& input, const Tensor& pos_weight);

}  // namespace gradient
}  // namespace glass
