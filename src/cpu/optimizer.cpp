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

double number_in(const Tensor& tensor) { return tensor.item().to<double>(); }
void set_number(const Tensor& tensor, double value) {
  Scalar(value).store(tensor.bytes(), tensor.dtype());
}

// Counts a step for each parameter, and returns the new counts.
SmallVector<double, 32> count_step(TensorList steps) {
  SmallVector<double, 32> counts;
  for (const Tensor& counter : steps) {
    counts.push_back(number_in(counter) + 1);
    set_number(counter, counts.back());
  }
  return counts;
}

// The same, with `rates(count)` for each. Most parameters have the count of the one before.
template <class Rates>
auto count_step(TensorList steps, const Rates& rates) {
  SmallVector<decltype(rates(1.0)), 32> results;
  double previous = NAN;
  for (const double count : count_step(steps)) {
    results.push_back(count == previous ? results.back() : rates(count));
    previous = count;
  }
  return results;
}

// What undoes an average's pull towards its starting value of zero.
double bias_correction(double beta, double count) { return 1 / (1 - std::pow(beta, count)); }

AdamSettings adam_settings(double lr, double beta1, double beta2, double weight_decay,
                           bool is_decoupled, bool maximize) {
  return {{is_decoupled ? 0 : weight_decay, maximize},
          is_decoupled ? 1 - lr * weight_decay : 1,
          beta1,
          beta2};
}

void run_adam(const ListLoop& loop, const AdamSettings& settings, Span<AdamRates> rates) {
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    loops.adam(settings, rates[piece.item], array(0), array(1), array(2), array(3), array(4),
               piece.count);
  });
}

}  // namespace

void sgd_step(TensorList params, TensorList grads, TensorList momentum_buffers, double lr,
              double momentum, double dampening, double weight_decay, bool nesterov, bool maximize,
              bool is_first_step) {
  const SgdSettings settings{
      {weight_decay, maximize}, lr, momentum, dampening, nesterov, is_first_step};
  const ListLoop::List lists[] = {{params, true}, {grads, false}, {momentum_buffers, true}};
  for_each_piece(ListLoop(lists), [&](auto loops, const Piece& piece, auto array) {
    loops.sgd(settings, array(0), array(1), array(2), piece.count);
  });
}

void adam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
               TensorList max_exp_avg_sqs, TensorList steps, double lr, double beta1, double beta2,
               double eps, double weight_decay, bool decoupled_weight_decay, bool maximize) {
  const ListLoop::List lists[] = {{params, true},
                                  {grads, false},
                                  {exp_avgs, true},
                                  {exp_avg_sqs, true},
                                  {max_exp_avg_sqs, true}};
  const ListLoop loop(lists);
  const auto rates = count_step(steps, [&](double count) {
    return AdamRates{lr * bias_correction(beta1, count), 0,
                     std::sqrt(bias_correction(beta2, count)), eps};
  });
  run_adam(loop, adam_settings(lr, beta1, beta2, weight_decay, decoupled_weight_decay, maximize),
           rates);
}

void nadam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
                TensorList mu_products, TensorList steps, double lr, double beta1, double beta2,
                double eps, double weight_decay, double momentum_decay, bool decoupled_weight_decay,
                bool maximize) {
  const ListLoop::List lists[] = {
      {params, true}, {grads, false}, {exp_avgs, true}, {exp_avg_sqs, true}};
  const ListLoop loop(lists);
  const auto momentum_at = [&](double count) {
    return beta1 * (1 - 0.5 * std::pow(0.96, count * momentum_decay));
  };
  SmallVector<AdamRates, 32> rates;
  for (const double count : count_step(steps)) {
    const Tensor& kept = mu_products[rates.size()];
    const double momentum = momentum_at(count);
    const double next = momentum_at(count + 1);
    // Rounded as a multiplication in the tensor's own dtype would be.
    set_number(kept,
               number_in(kept) *
                   (kept.dtype() == DType::Float64 ? momentum : static_cast<float>(momentum)));
    const double product = number_in(kept);
    rates.push_back({lr * next / (1 - product * next), lr * (1 - momentum) / (1 - product),
                     std::sqrt(bias_correction(beta2, count)), eps});
  }
  run_adam(loop, adam_settings(lr, beta1, beta2, weight_decay, decoupled_weight_decay, maximize),
           rates);
}

void radam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
                TensorList steps, double lr, double beta1, double beta2, double eps,
                double weight_decay, bool decoupled_weight_decay, bool maximize) {
  const ListLoop::List lists[] = {
      {params, true}, {grads, false}, {exp_avgs, true}, {exp_avg_sqs, true}};
  const ListLoop loop(lists);
  const auto rates = count_step(steps, [&](double count) {
    const double rate = lr * bias_correction(beta1, count);
    const double unbias = bias_correction(beta2, count);
    // How many gradients the average of squares is worth, in the long run and by now.
    const double limit = 2 / (1 - beta2) - 1;
    const double worth = limit - 2 * count * std::pow(beta2, count) * unbias;
    if (!(worth > 5)) return AdamRates{rate, 0, 0, 1};
    const double trust = (worth - 4) * (worth - 2) * limit / ((limit - 4) * (limit - 2) * worth);
    return AdamRates{rate * std::sqrt(trust / unbias), 0, 1, eps};
  });
  run_adam(loop, adam_settings(lr, beta1, beta2, weight_decay, decoupled_weight_decay, maximize),
           rates);
}

void adamax_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_infs,
                 TensorList steps, double lr, double beta1, double beta2, double eps,
                 double weight_decay, bool maximize) {
  const ListLoop::List lists[] = {
      {params, true}, {grads, false}, {exp_avgs, true}, {exp_infs, true}};
  const ListLoop loop(lists);
  const auto rates =
      count_step(steps, [&](double count) { return lr * bias_correction(beta1, count); });
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    loops.adamax({{weight_decay, maximize}, rates[piece.item], beta1, beta2, eps}, array(0),
                 array(1), array(2), array(3), piece.count);
  });
}

void adagrad_step(TensorList params, TensorList grads, TensorList sums, TensorList steps, double lr,
                  double lr_decay, double eps, double weight_decay, bool maximize) {
  const ListLoop::List lists[] = {{params, true}, {grads, false}, {sums, true}};
  const ListLoop loop(lists);
  const auto rates =
      count_step(steps, [&](double count) { return lr / (1 + (count - 1) * lr_decay); });
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    // This is RMSprop that forgets nothing.
    loops.rmsprop({{weight_decay, maximize}, rates[piece.item], 1, 1, eps, 0}, array(0), array(1),
                  array(2), nullptr, nullptr, piece.count);
  });
}

void adadelta_step(TensorList params, TensorList grads, TensorList square_avgs,
                   TensorList acc_deltas, TensorList steps, double lr, double rho, double eps,
                   double weight_decay, bool maximize) {
  const ListLoop::List lists[] = {
      {params, true}, {grads, false}, {square_avgs, true}, {acc_deltas, true}};
  const ListLoop loop(lists);
  count_step(steps);
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    loops.adadelta({{weight_decay, maximize}, lr, rho, eps}, array(0), array(1), array(2), array(3),
                   piece.count);
  });
}

void rmsprop_step(TensorList params, TensorList grads, TensorList square_avgs, TensorList grad_avgs,
                  TensorList momentum_buffers, TensorList steps, double lr, double alpha,
                  double eps, double momentum, double weight_decay, bool maximize) {
  const ListLoop::List lists[] = {{params, true},
                                  {grads, false},
                                  {square_avgs, true},
                                  {grad_avgs, true},
                                  {momentum_buffers, true}};
  const ListLoop loop(lists);
  count_step(steps);
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    loops.rmsprop({{weight_decay, maximize}, lr, alpha, 1 - alpha, eps, momentum}, array(0),
                  array(1), array(2), array(3), array(4), piece.count);
  });
}

void rprop_step(TensorList params, TensorList grads, TensorList prevs, TensorList step_sizes,
                TensorList steps, double eta_minus, double eta_plus, double least_size,
                double largest_size, bool maximize) {
  const ListLoop::List lists[] = {
      {params, true}, {grads, false}, {prevs, true}, {step_sizes, true}};
  const ListLoop loop(lists);
  count_step(steps);
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    loops.rprop({{0, maximize}, eta_minus, eta_plus, least_size, largest_size}, array(0), array(1),
                array(2), array(3), piece.count);
  });
}

void asgd_step(TensorList params, TensorList grads, TensorList axs, TensorList etas, TensorList mus,
               TensorList steps, double lr, double lambd, double alpha, double t0,
               double weight_decay, bool maximize) {
  const ListLoop::List lists[] = {{params, true}, {grads, false}, {axs, true}};
  const ListLoop loop(lists);
  SmallVector<AsgdSettings, 32> settings;
  for (const double count : count_step(steps)) {
    const Tensor& eta = etas[settings.size()];
    const Tensor& mu = mus[settings.size()];
    settings.push_back(
        {{weight_decay, maximize}, number_in(eta), 1 - lambd * number_in(eta), number_in(mu)});
    set_number(eta, lr / std::pow(1 + lambd * lr * count, alpha));
    set_number(mu, 1 / std::fmax(1, count - t0));
  }
  for_each_piece(loop, [&](auto loops, const Piece& piece, auto array) {
    loops.asgd(settings[piece.item], array(0), array(1), array(2), piece.count);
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
  set_number(result, std::sqrt(total));
}

void scale_each(TensorList tensors, const Tensor& factor) {
  const double value = number_in(factor);
  if (value == 1) return;
  const ListLoop::List lists[] = {{tensors, true}};
  for_each_piece(ListLoop(lists), [&](auto loops, const Piece& piece, auto array) {
    loops.scale(array(0), value, piece.count);
  });
}

}  // namespace glass::cpu
