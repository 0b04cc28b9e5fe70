// Kernels of the losses that compare element by element. Pointwise ops make the terms, and a
// reduction adds them up; each loss is one op only so that it is one node of the graph.
#include "generated/loss.h"

#include "cpu/copy.h"
#include "generated/extremes.h"
#include "ops/loss.h"
#include "ops/operators.h"

namespace glass::cpu {
namespace {

void finish(const Tensor& result, const Tensor& terms, const Tensor& weight,
            std::string_view reduction) {
  copy_elements(result, reduce_terms(weight.defined() ? terms * weight : terms, reduction));
}

void check_probabilities(const Tensor& tensor, std::string_view name) {
  if (tensor.numel() == 0) return;
  const auto least = ops::min(tensor).item().to<double>();
  const auto most = ops::max(tensor).item().to<double>();
  check(least >= 0 && most <= 1,
        "all elements of {} should be between 0 and 1, but they range from {} to {}", name, least,
        most);
}

}  // namespace

void mse_loss(const Tensor& result, const Tensor& input, const Tensor& target,
              std::string_view reduction) {
  finish(result, ops::_huber(input, target, no_threshold, 2), {}, reduction);
}

void huber_loss(const Tensor& result, const Tensor& input, const Tensor& target,
                std::string_view reduction, double delta) {
  finish(result, ops::_huber(input, target, delta, 1), {}, reduction);
}

void smooth_l1_loss(const Tensor& result, const Tensor& input, const Tensor& target,
                    std::string_view reduction, double beta) {
  finish(result, ops::_huber(input, target, beta, 1 / beta), {}, reduction);
}

void binary_cross_entropy(const Tensor& result, const Tensor& input, const Tensor& target,
                          const Tensor& weight, std::string_view reduction) {
  check_probabilities(input, "input");
  check_probabilities(target, "target");
  finish(result, ops::_probability_loss(input, target), weight, reduction);
}

void logit_loss(const Tensor& result, const Tensor& input, const Tensor& target,
                const Tensor& weight, const Tensor& pos_weight, std::string_view reduction) {
  const Operand positives = pos_weight.defined() ? Operand(pos_weight) : Operand(1);
  finish(result, ops::_logit_loss(input, target, positives), weight, reduction);
}

}  // namespace glass::cpu
