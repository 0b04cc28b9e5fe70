// Kernels of the losses that compare element by element. Mostly, pointwise ops make the terms
// and a reduction adds them up; such a loss is one op only so that it is one node of the graph.
#include "generated/loss.h"

#include "core/allocator.h"
#include "cpu/copy.h"
#include "cpu/list_loop.h"
#include "cpu/vectorized/loss.h"
#include "generated/extremes.h"
#include "ops/loss.h"
#include "ops/operators.h"

namespace glass::cpu {
namespace {

void finish(const Tensor& result, const Tensor& terms, const Tensor& weight,
            std::string_view reduction) {
  copy_elements(result, reduce_terms(weight.defined() ? terms * weight : terms, reduction));
}

// The reduced loss of two tensors alike is one pass over them, which stores no terms.
void scaled_huber(const Tensor& result, const Tensor& input, const Tensor& target,
                  std::string_view reduction, double threshold, double scale) {
  if (reduction == "none" || input.sizes() != target.sizes() || input.dtype() != target.dtype()) {
    return finish(result, ops::_huber(input, target, threshold, scale), {}, reduction);
  }
  const TensorList lists[] = {TensorList(&input, 1), TensorList(&target, 1)};
  const ListLoop loop(lists, none_written);
  const Scratch<double> sums(loop.piece_count());
  loop.run([&](const ListLoop::Piece& piece) {
    visit_float(piece.dtype, [&]<class T>() {
      const auto sum = with_isa_for<T>([]<Isa isa>() { return LossLoops<isa, T>::huber_sum; });
      sums[piece.index] = sum(static_cast<T*>(piece.arrays[0]), static_cast<T*>(piece.arrays[1]),
                              static_cast<T>(threshold), piece.count);
    });
  });
  double total = 0;
  for (const double sum : Span(sums.data(), loop.piece_count())) total += sum;
  if (reduction == "mean") total /= static_cast<double>(input.numel());
  Scalar(total * scale).store(result.bytes(), result.dtype());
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
  scaled_huber(result, input, target, reduction, no_threshold, 2);
}

void huber_loss(const Tensor& result, const Tensor& input, const Tensor& target,
                std::string_view reduction, double delta) {
  scaled_huber(result, input, target, reduction, delta, 1);
}

void smooth_l1_loss(const Tensor& result, const Tensor& input, const Tensor& target,
                    std::string_view reduction, double beta) {
  scaled_huber(result, input, target, reduction, beta, 1 / beta);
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
