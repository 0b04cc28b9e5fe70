// The kinds of dropout, and rrelu.
//
// Note [A mask made from a key]
// Plain dropout takes one 64-bit key from the generator. Whether an element is kept is a hash of
// that key and the element's place in the result's memory. So threads can work in any order, and
// backward makes the mask again from eight saved bytes. The other kinds draw their masks with
// `bernoulli_`, and so drop what PyTorch drops.
#include "generated/dropout.h"

#include <cmath>

#include "generated/activation.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/random.h"
#include "ops/operators.h"

namespace glass {
namespace {

bool drops_any(const Tensor& input, double p, bool train) {
  check(p >= 0 && p <= 1, "the dropout probability has to be between 0 and 1, but it is {}", p);
  if (p == 0 || !train || input.numel() == 0) return false;
  check(is_floating(input.dtype()), "needs a floating input, not {}", input.dtype());
  return true;
}

Tensor empty_per_channel(const Tensor& input) {
  check(input.dim() >= 2, "needs a batch and a channel dimension, but the input has shape {}",
        input.sizes());
  Dims sizes(input.dim(), 1);
  sizes[0] = input.size(0);
  sizes[1] = input.size(1);
  return ops::empty(sizes, input.dtype(), input.device());
}

// Dropped elements take the value at which SELU saturates. An affine map then restores a mean of
// 0 and a variance of 1 (Klambauer et al., 2017, "Self-Normalizing Neural Networks").
Tensor alpha_dropout_with(const Tensor& input, const Tensor& unfilled_mask, double p) {
  constexpr double saturation = -1.7580993408473766;
  const double scale = 1 / std::sqrt((1 - p) * (1 + p * saturation * saturation));
  const Tensor kept = ops::bernoulli_(unfilled_mask, 1 - p);
  return input * (kept * scale) + (kept + (p - 1)) * (-scale * saturation);
}

}  // namespace

namespace shape {

TensorSpec keyed_dropout(const Tensor& input, const Tensor& key, double p, IntList strides) {
  check(is_floating(input.dtype()), "needs a floating input, not {}", input.dtype());
  check(key.dtype() == DType::Int64 && key.numel() == 1, "the key must be one int64");
  check(p >= 0 && p < 1, "p must be in [0, 1), but it is {}", p);
  check(strides.size() == input.dim() && is_dense(input.sizes(), strides),
        "strides {} are not dense for shape {}", strides, input.sizes());
  return {input.sizes(), input.dtype(), strides};
}

TensorSpec rrelu_slopes(const Tensor& input, double /*lower*/, double /*upper*/,
                        Generator* /*generator*/) {
  if (!is_floating(input.dtype())) fail_unsupported(input.dtype());
  return {input.sizes(), input.dtype()};
}

}  // namespace shape

namespace composite {

Tensor dropout(const Tensor& input, double p, bool train) {
  if (!drops_any(input, p, train)) return input;
  if (p == 1) return input * 0.0;
  const Tensor key = ops::random_(ops::empty(IntList(), DType::Int64, input.device()));
  return ops::_keyed_dropout(input, key, p, TensorSpec::like(input).strides);
}

Tensor feature_dropout(const Tensor& input, double p, bool train) {
  if (!drops_any(input, p, train)) return input;
  if (p == 1) return input * 0.0;
  return input * (ops::bernoulli_(empty_per_channel(input), 1 - p) / (1 - p));
}

Tensor alpha_dropout(const Tensor& input, double p, bool train) {
  if (!drops_any(input, p, train)) return input;
  return p == 1 ? input * 0.0 : alpha_dropout_with(input, ops::empty_like(input), p);
}

Tensor feature_alpha_dropout(const Tensor& input, double p, bool train) {
  if (!drops_any(input, p, train)) return input;
  return p == 1 ? input * 0.0 : alpha_dropout_with(input, empty_per_channel(input), p);
}

std::array<Tensor, 2> native_dropout(const Tensor& input, double p, std::optional<bool> train) {
  if (!train.value_or(true)) return {ops::clone(input), ops::ones_like(input, DType::Bool)};
  check(is_floating(input.dtype()), "needs a floating input, not {}", input.dtype());
  const Tensor mask = ops::bernoulli_(ops::empty_like(input, DType::Bool), 1 - p);
  return {masked_and_scaled(input, mask, p == 1 ? 0 : 1 / (1 - p)), mask};
}

Tensor masked_and_scaled(const Tensor& grad_output, const Tensor& mask, double scale) {
  return grad_output * mask * scale;
}

Tensor rrelu(const Tensor& input, double lower, double upper, bool training, Generator* generator) {
  check(lower <= upper, "the lower bound {} should be less than or equal to the upper bound {}",
        lower, upper);
  if (!training) return ops::leaky_relu(input, (lower + upper) / 2);
  return ops::_rrelu_slopes(input, lower, upper, generator) * input;
}

}  // namespace composite
}  // namespace glass
