// Shape rules, composites and gradients of the losses over classes.
#include "ops/cross_entropy.h"

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/cross_entropy.h"
#include "generated/factories.h"
#include "generated/reduction.h"
#include "generated/softmax.h"
#include "generated/views.h"
#include "ops/loss.h"
#include "ops/operators.h"

namespace glass {
namespace {

int64_t class_dim(int64_t rank) { return rank == 1 ? 0 : 1; }

void check_weight(const Tensor& weight, int64_t classes) {
  if (!weight.defined()) return;
  check(weight.dim() == 1 && weight.numel() == classes,
        "weight must have one element for each of the {} classes, but has shape {}", classes,
        weight.sizes());
}

void check_target(IntList sizes, const Tensor& target) {
  const IntList given = target.sizes();
  check(!sizes.empty(), ErrorKind::Value, "the input needs a dimension of classes, but has none");
  check(sizes.size() == 1 || (!given.empty() && given[0] == sizes[0]), ErrorKind::Value,
        "Expected input batch_size to match target batch_size, but the shapes are {} and {}", sizes,
        given);
  check(sizes.size() > 2 || given.size() <= 1,
        "multi-target not supported: for an input of shape {}, the target holds one class for each "
        "sample, but it has shape {}",
        sizes, given);
  if (sizes.size() == 1) {
    check(target.numel() == 1, ErrorKind::Value, "one sample needs one target, not shape {}",
          given);
  } else {
    check(given.from(1) == sizes.from(2),
          "the target must have the input's shape {} without dimension 1, but has shape {}", sizes,
          given);
  }
  check(target.dtype() == DType::Int64 || (target.dtype() == DType::UInt8 && sizes.size() <= 2),
        "a target of classes must be int64, not {}; convert it with .long()", target.dtype());
}

// Checks the arguments of a loss over an input of this shape and dtype, and describes the loss.
TensorSpec loss_for(IntList sizes, DType dtype, const Tensor& target, const Tensor& weight,
                    std::string_view reduction) {
  check_target(sizes, target);
  if (!is_floating(dtype)) fail_unsupported(dtype);
  check_weight(weight, sizes[class_dim(sizes.size())]);
  if (weight.defined()) {
    check(weight.dtype() == dtype, "weight is {}, but the input is {}", weight.dtype(), dtype);
  }
  const bool each = parse_reduction(reduction) == Reduction::None && sizes.size() > 1;
  return {each ? target.sizes() : IntList(), dtype};
}

TensorSpec gradient_for(const Tensor& grad_output, IntList sizes, DType dtype, const Tensor& target,
                        const Tensor& weight, std::string_view reduction) {
  const TensorSpec loss = loss_for(sizes, dtype, target, weight, reduction);
  check(grad_output.sizes() == loss.sizes, "the gradient has shape {}, but the loss has shape {}",
        grad_output.sizes(), IntList(loss.sizes));
  return {sizes, dtype};
}

}  // namespace

namespace shape {

TensorSpec nll_loss(const Tensor& input, const Tensor& target, const Tensor& weight,
                    std::string_view reduction, int64_t /*ignore_index*/) {
  return loss_for(input.sizes(), input.dtype(), target, weight, reduction);
}

TensorSpec nll_loss_backward(const Tensor& grad_output, IntList sizes, const Tensor& target,
                             const Tensor& weight, std::string_view reduction,
                             int64_t /*ignore_index*/) {
  return gradient_for(grad_output, sizes, grad_output.dtype(), target, weight, reduction);
}

std::array<TensorSpec, 2> softmax_nll_loss(const Tensor& input, const Tensor& target,
                                           const Tensor& weight, std::string_view reduction,
                                           int64_t ignore_index) {
  check(input.dim() == 2, "expected a matrix of scores, but got shape {}", input.sizes());
  return {nll_loss(input, target, weight, reduction, ignore_index),
          TensorSpec(input.sizes(), input.dtype())};
}

TensorSpec softmax_nll_loss_backward(const Tensor& grad_output, const Tensor& probabilities,
                                     const Tensor& target, const Tensor& weight,
                                     std::string_view reduction, int64_t /*ignore_index*/) {
  const IntList sizes = probabilities.sizes();
  check(sizes.size() == 2, "expected a matrix of probabilities, but got shape {}", sizes);
  return gradient_for(grad_output, sizes, probabilities.dtype(), target, weight, reduction);
}

}  // namespace shape

namespace composite {
namespace {

// Each class's term times its weight, if there are weights.
Tensor weighted(const Tensor& terms, const Tensor& weight) {
  if (!weight.defined()) return terms;
  const int64_t dim = class_dim(terms.dim());
  check_weight(weight, terms.size(dim));
  Dims sizes(terms.dim() - dim, 1);
  sizes[0] = weight.numel();
  return terms * ops::view(weight, sizes);
}

Tensor against_distributions(const Tensor& input, const Tensor& target, const Tensor& weight,
                             Reduction reduction, double smoothing) {
  const int64_t dim = class_dim(input.dim());
  const int64_t classes = input.size(dim);
  const Tensor shares =
      smoothing > 0 ? target * (1 - smoothing) + smoothing / static_cast<double>(classes) : target;
  const Tensor terms = weighted(ops::log_softmax(input, dim) * shares, weight);
  if (reduction == Reduction::None) return ops::neg(ops::sum(terms, IntList{dim}));
  const Tensor total = ops::neg(ops::sum(terms));
  return reduction == Reduction::Sum ? total : total / (classes == 0 ? 0 : input.numel() / classes);
}

// A blend of the loss against the target and the loss against all classes alike.
Tensor with_smoothing(const Tensor& input, const Tensor& target, const Tensor& weight,
                      std::string_view reduction, int64_t ignore_index, double smoothing) {
  const int64_t dim = class_dim(input.dim());
  const Tensor logs = ops::log_softmax(input, dim);
  const Tensor exact = nll_loss(logs, target, weight, reduction, ignore_index);
  const Tensor classes = ops::to(dim == 0 ? ops::view(target, IntList()) : target, DType::Int64);
  const Tensor counted = ops::ne(classes, ignore_index);
  Tensor uniform = ops::where(counted, ops::sum(weighted(logs, weight), IntList{dim}), 0);
  if (reduction != "none") uniform = ops::sum(uniform);
  if (reduction == "mean") {
    const Tensor minus_ones = ops::expand(ops::new_full(logs, {}, -1), logs.sizes());
    uniform = uniform / nll_loss(minus_ones, target, weight, "sum", ignore_index);
  }
  return exact * (1 - smoothing) + uniform * (-smoothing / static_cast<double>(input.size(dim)));
}

}  // namespace

Tensor cross_entropy(const Tensor& input, const Tensor& target, const Tensor& weight,
                     std::string_view reduction, int64_t ignore_index, double label_smoothing) {
  check(label_smoothing <= 1, "label_smoothing must be between 0.0 and 1.0, not {}",
        label_smoothing);
  if (input.sizes() == target.sizes()) {
    check(is_floating(target.dtype()),
          "a target of the input's shape {} holds probabilities, so it cannot be {}", input.sizes(),
          target.dtype());
    check(ignore_index < 0, "ignore_index={} cannot be used with a target of probabilities",
          ignore_index);
    return against_distributions(input, target, weight, parse_reduction(reduction),
                                 label_smoothing);
  }
  if (label_smoothing > 0) {
    return with_smoothing(input, target, weight, reduction, ignore_index, label_smoothing);
  }
  // Half-precision probabilities would be too coarse to keep for the gradient.
  if (input.dim() == 2 && !is_half(input.dtype())) {
    check_is_constant(weight, "weight");
    return ops::_softmax_nll_loss(input, target, weight, reduction, ignore_index)[0];
  }
  const Tensor logs = ops::log_softmax(input, class_dim(input.dim()));
  return nll_loss(logs, target, weight, reduction, ignore_index);
}

Tensor nll_loss(const Tensor& input, const Tensor& target, const Tensor& weight,
                std::string_view reduction, int64_t ignore_index) {
  check_is_constant(weight, "weight");
  const auto loss = input.dim() > 2 ? ops::_nll_loss_2d : ops::_nll_loss;
  return loss(input, target, weight, reduction, ignore_index);
}

std::array<Tensor, 2> softmax_nll_loss(const Tensor& input, const Tensor& target,
                                       const Tensor& weight, std::string_view reduction,
                                       int64_t ignore_index) {
  return {nll_loss(ops::log_softmax(input, 1), target, weight, reduction, ignore_index),
          ops::softmax(input, 1)};
}

Tensor softmax_nll_loss_backward(const Tensor& grad_output, const Tensor& probabilities,
                                 const Tensor& target, const Tensor& weight,
                                 std::string_view reduction, int64_t ignore_index) {
  const Tensor grad_logs = ops::_nll_loss_backward(grad_output, probabilities.sizes(), target,
                                                   weight, reduction, ignore_index);
  return grad_logs - probabilities * ops::sum(grad_logs, IntList{1}, true);
}

}  // namespace composite

Tensor gradient::softmax_nll_loss(const Tensor& grad_loss, const Tensor& grad_probabilities,
                                  const Tensor& probabilities, const Tensor& target,
                                  const Tensor& weight, std::string_view reduction,
                                  int64_t ignore_index) {
  Tensor total;
  if (grad_loss.defined()) {
    total = ops::_softmax_nll_loss_backward(grad_loss, probabilities, target, weight, reduction,
                                            ignore_index);
  }
  if (!grad_probabilities.defined()) return total;
  const Tensor more = ops::_softmax_backward(grad_probabilities, probabilities, 1);
  return total.defined() ? total + more : more;
}

}  // namespace glass
