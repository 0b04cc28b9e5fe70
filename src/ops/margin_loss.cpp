// The losses that ask for a margin between scores or distances.
#include "generated/margin_loss.h"

#include "generated/activation.h"
#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/reduction.h"
#include "generated/scatter.h"
#include "generated/statistics.h"
#include "generated/views.h"
#include "ops/loss.h"
#include "ops/operators.h"

namespace glass {
namespace {

void check_same_rank(const Tensor& first, const Tensor& second, const Tensor& third) {
  check(first.dim() == second.dim() && first.dim() == third.dim(),
        "the three tensors must have the same number of dimensions, but have shapes {}, {} and {}",
        first.sizes(), second.sizes(), third.sizes());
}

void check_classes(const Tensor& target) {
  check(target.dtype() == DType::Int64,
        "a target of classes must be int64, not {}; convert it with .long()", target.dtype());
}

// The shape of `input` as a matrix with one row of scores for each sample.
Dims rows_of_scores(const Tensor& input) {
  const int64_t classes = input.dim() == 0 ? 1 : input.size(-1);
  check(input.dim() <= 2 && classes > 0,
        "expected scores of shape [classes] or [batch, classes], with a class or more, but got {}",
        input.sizes());
  return {input.dim() == 2 ? input.size(0) : 1, classes};
}

Tensor hinge(const Tensor& shortfall) { return ops::clamp_min(shortfall, 0); }

}  // namespace

std::array<TensorSpec, 2> shape::multilabel_margin_loss(const Tensor& input, const Tensor& target) {
  check(input.dim() == 2 && target.sizes() == input.sizes(),
        "expected two matrices of one shape, but got {} and {}", input.sizes(), target.sizes());
  check_classes(target);
  if (!is_floating(input.dtype()) || is_half(input.dtype())) fail_unsupported(input.dtype());
  return {TensorSpec(input.sizes().first(1), input.dtype()),
          TensorSpec(input.sizes(), input.dtype())};
}

namespace composite {

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin, std::string_view reduction) {
  check_same_rank(input1, input2, target);
  return reduce_terms(hinge(-target * (input1 - input2) + margin), reduction);
}

Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target, double margin,
                            std::string_view reduction) {
  const Tensor apart = ops::where(ops::ne(target, 1), hinge(margin - input), 0);
  const Tensor together = ops::where(ops::ne(target, -1), input, 0);
  return reduce_terms(apart + together, reduction);
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             double margin, std::string_view reduction) {
  check(target.dim() <= 1 && input1.dim() == target.dim() + 1 && input2.dim() == input1.dim(),
        "expected two vectors and one target, or a batch of each, but got shapes {}, {} and {}",
        input1.sizes(), input2.sizes(), target.sizes());
  constexpr double least_square = 1e-12F;  // gives a vector of zeros a cosine of zero
  const auto dot = [](const Tensor& a, const Tensor& b) { return ops::sum(a * b, IntList{-1}); };
  const Tensor cosine = dot(input1, input2) / ops::sqrt((dot(input1, input1) + least_square) *
                                                        (dot(input2, input2) + least_square));
  const Tensor together = ops::where(ops::eq(target, 1), 1 - cosine, 0);
  const Tensor apart = ops::where(ops::eq(target, -1), hinge(cosine - margin), 0);
  return reduce_terms(together + apart, reduction);
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           double margin, double p, double eps, bool swap,
                           std::string_view reduction) {
  check_same_rank(anchor, positive, negative);
  const Tensor near = ops::pairwise_distance(anchor, positive, p, eps);
  Tensor far = ops::pairwise_distance(anchor, negative, p, eps);
  if (swap) far = ops::minimum(far, ops::pairwise_distance(positive, negative, p, eps));
  return reduce_terms(hinge(margin + near - far), reduction);
}

Tensor soft_margin_loss(const Tensor& input, const Tensor& target, std::string_view reduction) {
  check(is_expandable(target.sizes(), input.sizes()),
        "a target of shape {} does not broadcast to the input's shape {}", target.sizes(),
        input.sizes());
  return reduce_terms(-ops::log_sigmoid(input * ops::to(target, input.dtype())), reduction);
}

Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target, const Tensor& weight,
                                   std::string_view reduction) {
  Tensor terms = -(target * ops::log_sigmoid(input) + (1 - target) * ops::log_sigmoid(-input));
  if (weight.defined()) terms = terms * weight;
  const int64_t classes = input.size(-1);
  return reduce_terms(ops::sum(terms, IntList{input.dim() - 1}) / classes, reduction);
}

Tensor multi_margin_loss(const Tensor& input, const Tensor& target, int64_t p, double margin,
                         const Tensor& weight, std::string_view reduction) {
  parse_reduction(reduction);
  const Dims sizes = rows_of_scores(input);
  check(p == 1 || p == 2, "p must be 1 or 2, not {}", p);
  check(target.dim() <= 1 && target.numel() == sizes[0],
        "scores of shape {} need one class for each sample, but the target has shape {}",
        input.sizes(), target.sizes());
  check(!weight.defined() || (weight.dim() <= 1 && weight.numel() == sizes[1]),
        "weight must have one element for each of the {} classes, but has shape {}", sizes[1],
        weight.defined() ? weight.sizes() : IntList());
  check_classes(target);
  if (!is_floating(input.dtype())) fail_unsupported(input.dtype());

  const Tensor scores = ops::reshape(input, sizes);
  const Tensor own = ops::reshape(target, {sizes[0], 1});
  Tensor terms = ops::relu(margin - ops::gather(scores, 1, own) + scores);
  if (p == 2) terms = ops::square(terms);
  if (weight.defined()) terms = terms * ops::gather(ops::expand(weight, sizes), 1, own);
  const Tensor losses = ops::mean(ops::scatter(terms, 1, own, Scalar(0)), IntList{1});
  return reduce_terms(ops::view(losses, target.sizes()), reduction);
}

Tensor multilabel_margin_loss(const Tensor& input, const Tensor& target,
                              std::string_view reduction) {
  parse_reduction(reduction);
  const Dims sizes = rows_of_scores(input);
  check(input.dim() == 2 ? target.sizes() == input.sizes()
                         : target.dim() <= 1 && target.numel() == sizes[1],
        "the target must have the input's shape {}, but has shape {}", input.sizes(),
        target.sizes());
  const Tensor losses =
      ops::_multilabel_margin_loss(ops::reshape(input, sizes), ops::reshape(target, sizes))[0];
  return reduce_terms(input.dim() == 2 ? losses : ops::view(losses, IntList()), reduction);
}

}  // namespace composite
}  // namespace glass
