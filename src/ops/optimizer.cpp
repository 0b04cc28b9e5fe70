// Checks that the lists of an optimizer's step belong together.
#include "generated/optimizer.h"

namespace glass::shape {
namespace {

void check_floating(const char* name, TensorList tensors) {
  for (int64_t i = 0; i < tensors.size(); ++i) {
    check(is_floating(tensors[i].dtype()), "{} {} must be floating, not {}", name, i,
          tensors[i].dtype());
  }
}

void check_one_each(const char* name, TensorList tensors, TensorList params) {
  check(tensors.size() == params.size(), "each of {} parameters needs a {}, but there are {}",
        params.size(), name, tensors.size());
}

void check_like_params(const char* name, TensorList tensors, TensorList params) {
  check_one_each(name, tensors, params);
  check_floating(name, tensors);
  for (int64_t i = 0; i < params.size(); ++i) {
    check(tensors[i].sizes() == params[i].sizes(),
          "parameter {} has shape {}, but its {} has shape {}", i, params[i].sizes(), name,
          tensors[i].sizes());
  }
}

}  // namespace

void sgd_step(TensorList params, TensorList grads, TensorList momentum_buffers, double /*lr*/,
              double momentum, double /*dampening*/, double /*weight_decay*/, bool /*nesterov*/,
              bool /*maximize*/, bool /*is_first_step*/) {
  check_floating("parameter", params);
  check_like_params("gradient", grads, params);
  if (momentum != 0 || !momentum_buffers.empty()) {
    check_like_params("momentum buffer", momentum_buffers, params);
  }
}

void adam_step(TensorList params, TensorList grads, TensorList exp_avgs, TensorList exp_avg_sqs,
               TensorList max_exp_avg_sqs, TensorList steps, double /*lr*/, double /*beta1*/,
               double /*beta2*/, double /*eps*/, double /*weight_decay*/,
               bool /*decoupled_weight_decay*/, bool /*maximize*/) {
  check_floating("parameter", params);
  check_like_params("gradient", grads, params);
  check_like_params("exp_avg", exp_avgs, params);
  check_like_params("exp_avg_sq", exp_avg_sqs, params);
  if (!max_exp_avg_sqs.empty()) check_like_params("max_exp_avg_sq", max_exp_avg_sqs, params);
  check_one_each("step count", steps, params);
  for (const Tensor& step : steps) {
    check(step.numel() == 1 && !is_complex(step.dtype()),
          "a step count must be one real number, not {} of shape {}", step.dtype(), step.sizes());
  }
}

TensorSpec total_norm(TensorList tensors) {
  check_floating("tensor", tensors);
  DType dtype = tensors.empty() ? default_dtype() : tensors[0].dtype();
  for (const Tensor& tensor : tensors) dtype = promote(dtype, tensor.dtype());
  return {IntList(), dtype};
}

void scale_each(TensorList tensors, const Tensor& factor) {
  check_floating("tensor", tensors);
  check(factor.numel() == 1, "the factor must be one number, but has shape {}", factor.sizes());
}

}  // namespace glass::shape
