// Optimizer steps and gradient clipping over whole lists of tensors.
#include "generated/optimizer.h"

#include <cmath>

#include "core/allocator.h"
#include "cpu/list_loop.h"
#include "cpu/vectorized/optimizer.h"

namespace glass::cpu {
namespace {

using Piece = ListLoop::Piece;

// Calls `body(loops, piece, array)` for each piece, where `array(k)` is list k's typed pointer.
template <class Body>
void for_each_piece(const ListLoop& loop, const Body& body) {
  loop.run([&](const Piece& piece) {
    visit_float(piece.dtype, [&]<class T>() {
      const auto array = [&](int list) { return static_cast<T*>(piece.arrays[list]); };
      with_isa_for<T>([&]<Isa isa>() { body(OptimizerLoops<isa, T>(), piece, array); });
    });
  });
}

}  // namespace

void sgd_step(TensorList params, TensorList grads, TensorList momentum_buffers, double lr,
              double momentum, double dampening, double weight_decay, bool nesterov, bool maximize,
              bool is_first_step) {
  const SgdSettings settings{lr,       momentum, dampening,    weight_decay,
                             nesterov, maximize, is_first_step};
  const ListLoop::List lists[] = {{params, true}, {grads, false}, {momentum_buffers, true}};
  for_each_piece(ListLoop(lists), [&](auto loops, const Piece& piece, auto array) {
    loops.sgd(settings, array(0), array(1), array(2), piece.count);
  });
}

void adam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
               TensorList max_exp_avg_sqs, TensorList steps, double lr, double beta1, double beta2,
               double eps, double weight_decay, bool decoupled_weight_decay, bool maximize) {
  const AdamSettings settings{lr,      beta1, beta2, eps, weight_decay, decoupled_weight_decay,
                              maximize};
  const ListLoop::List lists[] = {{params, true},
                                  {grads, false},
                                  {exp_avgs, true},
                                  {exp_avg_sqs, true},
                                  {max_exp_avg_sqs, true}};
  const ListLoop loop(lists);
  SmallVector<BiasCorrection, 32> corrections;
  double previous = NAN;
  for (const Tensor& counter : steps) {
    const double step = counter.item().to<double>() + 1;
    Scalar(step).store(counter.bytes(), counter.dtype());
    corrections.push_back(
        step == previous ? corrections.back()
                         : BiasCorrection{1 - std::pow(beta1, step), 1 - std::pow(beta2, step)});
    previous = step;
  }
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    loops.adam(settings, corrections[piece.item], array(0), array(1), array(2), array(3), array(4),
               piece.count);
  });
}

void total_norm(const Tensor& result, TensorList tensors) {
  const ListLoop::List lists[] = {{tensors, false}};
  const ListLoop loop(lists);
  const Scratch<double> sums(loop.piece_count());
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    sums[piece.index] = loops.sum_of_squares(array(0), piece.count);
  });
  double total = 0;
  for (const double sum : Span(sums.data(), loop.piece_count())) total += sum;
  Scalar(std::sqrt(total)).store(result.bytes(), result.dtype());
}

void scale_each(TensorList tensors, const Tensor& factor) {
  const auto value = factor.item().to<double>();
  if (value == 1) return;
  const ListLoop::List lists[] = {{tensors, true}};
  for_each_piece(ListLoop(lists), [&](auto loops, const Piece& piece, auto array) {
    loops.scale(array(0), value, piece.count);
  });
}

}  // namespace glass::cpu
