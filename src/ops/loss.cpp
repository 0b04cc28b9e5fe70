// Shape rules, composites and gradients of the losses that compare element by element.
#include "ops/loss.h"

#include <numbers>

#include "core/modes.h"
#include "core/promotion.h"
#include "generated/activation.h"
#include "generated/comparison.h"
#include "generated/elementary.h"
#include "generated/loss.h"
#include "generated/reduction.h"
#include "generated/special.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {

Reduction parse_reduction(std::string_view name) {
  if (name == "mean") return Reduction::Mean;
  if (name == "sum") return Reduction::Sum;
  check(name == "none", ErrorKind::Value,
        "{} is not a valid value for reduction; use 'none', 'sum' or 'mean'", name);
  return Reduction::None;
}

Tensor reduce_terms(const Tensor& terms, std::string_view reduction) {
  const Reduction kind = parse_reduction(reduction);
  if (kind == Reduction::None) return terms;
  return kind == Reduction::Sum ? ops::sum(terms) : ops::mean(terms);
}

void check_is_constant(const Tensor& weight, std::string_view name) {
  check(!weight.defined() || !weight.requires_grad() || !modes().grad_enabled,
        "this loss is not differentiable with respect to {}; detach it", name);
}

namespace shape {
namespace {

// The result of a loss whose terms are laid out like `model`.
TensorSpec loss_like(const Tensor& model, std::string_view reduction) {
  if (parse_reduction(reduction) == Reduction::None) return TensorSpec::like(model);
  return {{}, model.dtype()};
}

void check_binary(const Tensor& input, const Tensor& target, TensorList weights) {
  check(input.sizes() == target.sizes(), ErrorKind::Value,
        "the target must have the input's shape {}, but has shape {}", input.sizes(),
        target.sizes());
  for (const Tensor& weight : weights) {
    if (!weight.defined()) continue;
    check(is_expandable(weight.sizes(), input.sizes()),
          "a weight of shape {} does not broadcast to the input's shape {}", weight.sizes(),
          input.sizes());
  }
}

// The strides with which `tensor` is read when it is broadcast to `sizes`.
Dims broadcast_strides(const Tensor& tensor, IntList sizes) {
  Dims strides(sizes.size() - tensor.dim(), 0);
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    strides.push_back(tensor.size(dim) == sizes[strides.size()] ? tensor.stride(dim) : 0);
  }
  return strides;
}

}  // namespace

TensorSpec distance_loss(const Tensor& input, const Tensor& target, std::string_view reduction) {
  const Dims sizes = broadcast_sizes(input.sizes(), target.sizes());
  Promotion promotion;
  promotion.add(input);
  promotion.add(target);
  const DType dtype = promotion.result();
  if (!is_floating(dtype)) fail_unsupported(dtype);
  if (parse_reduction(reduction) != Reduction::None) return {{}, dtype};
  const Dims order =
      order_by_strides(sizes, {broadcast_strides(input, sizes), broadcast_strides(target, sizes)});
  return {sizes, dtype, strides_in_order(sizes, order)};
}

TensorSpec huber_loss(const Tensor& input, const Tensor& target, std::string_view reduction,
                      double delta) {
  check(delta > 0, "delta must be positive, not {}", delta);
  return distance_loss(input, target, reduction);
}

TensorSpec smooth_l1_loss(const Tensor& input, const Tensor& target, std::string_view reduction,
                          double beta) {
  check(beta > 0, "beta must be positive, not {}", beta);
  return distance_loss(input, target, reduction);
}

TensorSpec binary_cross_entropy(const Tensor& input, const Tensor& target, const Tensor& weight,
                                std::string_view reduction) {
  check_binary(input, target, {weight});
  check(input.dtype() == target.dtype(), "the target is {}, but the input is {}", target.dtype(),
        input.dtype());
  if (!is_floating(input.dtype())) fail_unsupported(input.dtype());
  return loss_like(input, reduction);
}

TensorSpec logit_loss(const Tensor& input, const Tensor& target, const Tensor& weight,
                      const Tensor& pos_weight, std::string_view reduction) {
  check_binary(input, target, {weight, pos_weight});
  check(is_floating(target.dtype()), "the target must be floating point, not {}; use .float()",
        target.dtype());
  return loss_like(target, reduction);
}

}  // namespace shape

namespace composite {

Tensor l1_loss(const Tensor& input, const Tensor& target, std::string_view reduction) {
  return reduce_terms(ops::abs(input - target), reduction);
}

Tensor kl_div(const Tensor& input, const Tensor& target, std::string_view reduction,
              bool log_target) {
  check(is_floating(input.dtype()) && is_floating(target.dtype()),
        "expected floating point tensors, not {} and {}", input.dtype(), target.dtype());
  const Tensor terms = log_target ? ops::exp(target) * (target - input)
                                  : ops::xlogy(target, target) - target * input;
  return reduce_terms(terms, reduction);
}

Tensor poisson_nll_loss(const Tensor& input, const Tensor& target, bool log_input, bool full,
                        double eps, std::string_view reduction) {
  Tensor terms =
      log_input ? ops::exp(input) - target * input : input - target * ops::log(input + eps);
  if (full) {
    // Stirling's approximation of log(target!), which is zero for the counts 0 and 1.
    const Tensor stirling =
        target * ops::log(target) - target + 0.5 * ops::log(2 * std::numbers::pi * target);
    terms = terms + ops::where(ops::le(target, 1), 0, stirling);
  }
  return reduce_terms(terms, reduction);
}

Tensor gaussian_nll_loss(const Tensor& input, const Tensor& target, const Tensor& var, bool full,
                         double eps, std::string_view reduction) {
  // A variance that is raised to `eps` keeps its gradient, so that it can grow again.
  const Tensor variance = ops::where(ops::lt(var, eps), var - ops::detach(var) + eps, var);
  const Tensor terms = 0.5 * (ops::log(variance) + ops::square(input - target) / variance);
  constexpr double half_log_two_pi = 0.9189385332046727;
  return reduce_terms(full ? terms + half_log_two_pi : terms, reduction);
}

}  // namespace composite

namespace gradient {

Tensor of_terms(const Tensor& grad, IntList sizes, const Tensor& weight,
                std::string_view reduction) {
  const Tensor each = reduction == "mean" ? grad / element_count(sizes) : grad;
  return weight.defined() ? each * weight : each;
}

Tensor huber_loss(const Tensor& grad, const Tensor& input, const Tensor& target,
                  std::string_view reduction, double threshold, double scale) {
  if (reduction == "mean") {
    scale /= static_cast<double>(element_count(broadcast_sizes(input.sizes(), target.sizes())));
  }
  return ops::_huber_backward(grad, input, target, threshold, scale);
}

Tensor huber_curvature(const Tensor& grad, const Tensor& input, const Tensor& target,
                       double threshold, double scale) {
  return ops::where(ops::lt(ops::abs(input - target), threshold), grad * scale, 0);
}

Tensor binary_cross_entropy(const Tensor& grad_terms, const Tensor& input, const Tensor& target) {
  constexpr float least_variance = 1e-12F;  // keeps the slope finite at 0 and 1
  return grad_terms * (input - target) /
         ops::clamp_min((1 - input) * input, double{least_variance});
}

Tensor logit_loss_slope(const Tensor& input, const Tensor& target, const Tensor& pos_weight) {
  if (!pos_weight.defined()) return ops::sigmoid(input) - target;
  const Tensor positives = pos_weight * target;
  return (positives + 1 - target) * ops::sigmoid(input) - positives;
}

Tensor logit_loss_target_slope(const Tensor& input, const Tensor& pos_weight) {
  if (!pos_weight.defined()) return ops::neg(input);
  return (1 - pos_weight) * ops::log_sigmoid(input) - input;
}

}  // namespace gradient
}  // namespace glass
