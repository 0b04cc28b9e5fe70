// Optimizer steps and gradient clipping on a GPU, by the same rules as on the CPU.
#include "generated/cuda/optimizer.h"

#include "cuda/copy.h"
#include "cuda/tensor_batch.h"
#include "ops/optimizer_rules.h"

namespace glass::cuda {
namespace {

constexpr auto any_two = [](int64_t, int64_t) { return true; };

// There is one rule for all the parameters, or one for each.
template <class Rule>
void update(Span<TensorList> lists, Span<Rule> rules) {
  static_assert(sizeof(TensorBatch) + sizeof(Rule) <= 4096);
  const auto rule_of = [&](int64_t item) -> const Rule& {
    return rules[rules.size() > 1 ? item : 0];
  };
  for_each_batch(
      lists, &rules::writes<Rule>, [&](int64_t a, int64_t b) { return rule_of(a) == rule_of(b); },
      [&](const Batch& batch) {
        launch(kernel("optimizer.cu", "apply_rule<{}, glass::rules::{}>", batch.dtype, Rule::name),
               batch.grid(), batch.tensors, rule_of(batch.first_item));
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
  int64_t blocks = 0;
  for (const Tensor& tensor : tensors) {
    blocks += blocks_for(tensor.numel(), TensorBatch::block_elements);
  }
  const Tensor sums = scratch({blocks}, DType::Float64);
  auto* next = sums.data<double>();
  for_each_batch({tensors}, none_written, any_two, [&](const Batch& batch) {
    launch(kernel("optimizer.cu", "sum_squares<{}>", batch.dtype), batch.grid(), batch.tensors,
           next);
    next += batch.grid().blocks.x;
  });
  launch(kernel("optimizer.cu", "root_of_sum<{}>", result.dtype()), {1, 256}, result, sums, blocks);
}

void scale_each(TensorList tensors, const Tensor& factor) {
  // A copy, in case the factor is one of the tensors.
  const Tensor own = scratch(factor.sizes(), DType::Float64);
  copy_elements(own, factor);
  for_each_batch({tensors}, all_written, any_two, [&](const Batch& batch) {
    launch(kernel("optimizer.cu", "scale_each<{}>", batch.dtype), batch.grid(), batch.tensors, own);
  });
}

}  // namespace glass::cuda
