// The checks, composites and handwritten gradients of ops/activation.yaml.
#include "ops/activation.h"

#include "generated/activation.h"
#include "generated/copy.h"
#include "generated/views.h"

namespace glass {

namespace shape {

void celu(const Tensor& /*input*/, double alpha) {
  check(alpha != 0, "alpha cannot be 0, since the input is divided by it");
}

void hardtanh(const Tensor& input, double min_val, double max_val) {
  check(input.dtype() != DType::UInt8 || (min_val >= 0 && max_val >= 0),
        "an unsigned input cannot have negative limits, but they are {} and {}", min_val, max_val);
}

void softshrink(const Tensor& /*input*/, double lambd) {
  check(lambd >= 0, "lambda must be at least 0, but is {}", lambd);
}

}  // namespace shape

namespace gradient {

Tensor leaky_relu_in_place(const Tensor& grad, const Tensor& result, double negative_slope) {
  check(negative_slope >= 0,
        "in place, the negative slope {} has erased which inputs were positive; use inplace=False",
        negative_slope);
  return ops::_leaky_relu_backward_input(grad, result, negative_slope);
}

}  // namespace gradient

namespace composite {

Tensor gelu(const Tensor& input, std::string_view approximate) {
  if (approximate == "none") return ops::_gelu(input);
  check(approximate == "tanh", "approximate must be 'none' or 'tanh', but is '{}'", approximate);
  return ops::_gelu_tanh(input);
}

constexpr double selu_alpha = 1.6732632423543772;
constexpr double selu_scale = 1.0507009873554805;

Tensor selu(const Tensor& input) { return ops::elu(input, selu_alpha, selu_scale); }

Tensor selu_in_place(const Tensor& input) { return ops::elu_(input, selu_alpha, selu_scale); }

// Its result is contiguous whatever the strides of the input, as PyTorch's is.
Tensor log_sigmoid(const Tensor& input) { return ops::_log_sigmoid(ops::contiguous(input)); }

Tensor prelu(const Tensor& input, const Tensor& weight) {
  check(input.dtype() == weight.dtype(), "input is {} but the weight is {}; they must match",
        input.dtype(), weight.dtype());
  check(weight.dim() <= 1, "the weight must be a scalar or a vector, but has shape {}",
        weight.sizes());
  const int64_t channels = input.dim() > 1 ? input.size(1) : 1;
  check(weight.numel() == 1 || weight.numel() == channels,
        "there are {} weights but the input has {} channels (shape {})", weight.numel(), channels,
        input.sizes());
  Dims sizes(input.dim(), 1);
  if (input.dim() > 1) sizes[1] = weight.numel();
  return ops::_prelu_kernel(input, ops::reshape(weight, sizes));
}

Tensor glu(const Tensor& input, int64_t dim) {
  check(input.dim() > 0, "a tensor with no dimensions cannot be halved");
  check(input.size(dim) % 2 == 0, "dimension {} must have an even size, but the shape is {}", dim,
        input.sizes());
  const Tensors halves = ops::chunk(input, 2, dim);
  return ops::_glu(halves[0], halves[1]);
}

}  // namespace composite
}  // namespace glass
