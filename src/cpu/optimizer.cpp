// Optimizer steps and gradient clipping over whole lists of tensors.
#include "generated/optimizer.h"

#include <cmath>

#include "core/allocator.h"
#include "cpu/list_loop.h"
#include "cpu/vectorized/optimizer.h"
#include "ops/optimizer_rules.h"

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

// There is one rule for all the parameters, or one for each.
template <class Rule>
void update(Span<TensorList> lists, Span<Rule> rules) {
  ListLoop(lists, &rules::writes<Rule>).run([&](const Piece& piece) {
    visit_float(piece.dtype, [&]<class T>() {
      with_isa_for<T>([&]<Isa isa>() {
        RuleLoop<isa, T, Rule>::run(rules[rules.size() > 1 ? piece.item : 0], piece.arrays,
                                    piece.count);
      });
    });
  });
}

}  // namespace

void sgd_step(TensorList params, TensorList grads, TensorList momentum_buffers, double lr,
              double momentum, double dampening, double weight_decay, bool nesterov, bool maximize,
              bool is_first_step) {
  const rules::Sgd rule = {{weight_decay, maximize},  lr,       {momentum, 1 - dampening},
                           !momentum_buffers.empty(), nesterov, is_first_step};
  update<rules::Sgd>({params, grads, momentum_buffers}, {rule});
}

void adam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
               TensorList max_exp_avg_sqs, TensorList steps, double lr, double beta1, double beta2,
               double eps, double weight_decay, bool decoupled_weight_decay, bool maximize) {
  update<rules::Adam>(
      {params, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs},
      rules::adam(steps, {lr, beta1, beta2, eps, weight_decay, decoupled_weight_decay, maximize,
                          !max_exp_avg_sqs.empty()}));
}

void nadam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
                TensorList mu_products, TensorList steps, double lr, double beta1, double beta2,
                double eps, double weight_decay, double momentum_decay, bool decoupled_weight_decay,
                bool maximize) {
  update<rules::Adam>(
      {params, grads, exp_avgs, exp_avg_sqs},
      rules::nadam(steps, {lr, beta1, beta2, eps, weight_decay, decoupled_weight_decay, maximize},
                   mu_products, momentum_decay));
}

void radam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
                TensorList steps, double lr, double beta1, double beta2, double eps,
                double weight_decay, bool decoupled_weight_decay, bool maximize) {
  update<rules::Adam>(
      {params, grads, exp_avgs, exp_avg_sqs},
      rules::radam(steps, {lr, beta1, beta2, eps, weight_decay, decoupled_weight_decay, maximize}));
}

void adamax_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_infs,
                 TensorList steps, double lr, double beta1, double beta2, double eps,
                 double weight_decay, bool maximize) {
  update<rules::Adamax>({params, grads, exp_avgs, exp_infs},
                        rules::adamax(steps, {{weight_decay, maximize}, lr, {beta1}, beta2, eps}));
}

void adagrad_step(TensorList params, TensorList grads, TensorList sums, TensorList steps, double lr,
                  double lr_decay, double eps, double weight_decay, bool maximize) {
  update<rules::Rmsprop>(
      {params, grads, sums},
      rules::adagrad(steps, {{weight_decay, maximize}, lr, {1, 1}, eps}, lr_decay));
}

void adadelta_step(TensorList params, TensorList grads, TensorList square_avgs,
                   TensorList acc_deltas, TensorList steps, double lr, double rho, double eps,
                   double weight_decay, bool maximize) {
  rules::count_step(steps);
  const rules::Adadelta rule = {{weight_decay, maximize}, lr, {rho}, eps};
  update<rules::Adadelta>({params, grads, square_avgs, acc_deltas}, {rule});
}

void rmsprop_step(TensorList params, TensorList grads, TensorList square_avgs, TensorList grad_avgs,
                  TensorList momentum_buffers, TensorList steps, double lr, double alpha,
                  double eps, double momentum, double weight_decay, bool maximize) {
  rules::count_step(steps);
  const rules::Rmsprop rule = {
      {weight_decay, maximize}, lr, {alpha}, eps, momentum, !grad_avgs.empty(),
      !momentum_buffers.empty()};
  update<rules::Rmsprop>({params, grads, square_avgs, grad_avgs, momentum_buffers}, {rule});
}

void rprop_step(TensorList params, TensorList grads, TensorList prevs, TensorList step_sizes,
                TensorList steps, double eta_minus, double eta_plus, double least_size,
                double largest_size, bool maximize) {
  rules::count_step(steps);
  const rules::Rprop rule = {{0, maximize}, eta_minus, eta_plus, least_size, largest_size};
  update<rules::Rprop>({params, grads, prevs, step_sizes}, {rule});
}

void asgd_step(TensorList params, TensorList grads, TensorList axs, TensorList etas, TensorList mus,
               TensorList steps, double lr, double lambd, double alpha, double t0,
               double weight_decay, bool maximize) {
  update<rules::Asgd>({params, grads, axs}, rules::asgd(steps, etas, mus, {weight_decay, maximize},
                                                        lr, lambd, alpha, t0));
}

void update_each(TensorList tensors, TensorList firsts, TensorList seconds,
                 std::string_view operation, double number) {
  update<rules::Arithmetic>({tensors, firsts, seconds},
                            {rules::arithmetic(operation, firsts, seconds, number)});
}

void total_norm(const Tensor& result, TensorList tensors) {
  const TensorList lists[] = {tensors};
  const ListLoop loop(lists, none_written);
  const Scratch<double> sums(loop.piece_count());
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    sums[piece.index] = loops.sum_of_squares(array(0), piece.count);
  });
  double total = 0;
  for (const double sum : Span(sums.data(), loop.piece_count())) total += sum;
  Scalar(std::sqrt(total)).store(result.bytes(), result.dtype());
}

void scale_each(TensorList tensors, const Tensor& factor) {
  const double value = factor.item().to<double>();
  if (value == 1) return;
  for_each_piece(ListLoop({tensors}, all_written), [&](auto loops, const Piece& piece, auto array) {
    loops.scale(array(0), value, piece.count);
  });
}

}  // namespace glass::cpu
