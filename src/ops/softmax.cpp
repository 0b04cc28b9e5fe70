// Shape rules of softmax, and the plain forms of its gradients.
#include "generated/softmax.h"

#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/reduction.h"
#include "ops/operators.h"

namespace glass {
namespace {

// Complex scores have no softmax, but `dtype` may make them real first.
Tensor made_real(const Tensor& input, std::optional<DType> dtype) {
  const DType result = dtype.value_or(input.dtype());
  if (!is_floating(result)) fail_unsupported(result);
  return ops::to(input, result);
}

}  // namespace

Tensor complex_form::softmax(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  return ops::softmax(made_real(input, dtype), dim);
}

Tensor complex_form::log_softmax(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  return ops::log_softmax(made_real(input, dtype), dim);
}

namespace shape {

TensorSpec softmax(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  wrap_dim(dim, input.dim());
  const DType result = dtype.value_or(input.dtype());
  if (!is_floating(result)) fail_unsupported(result);
  return {input.sizes(), result};
}

TensorSpec softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim) {
  check(grad_output.sizes() == output.sizes(), "the gradient has shape {}, but the output has {}",
        grad_output.sizes(), output.sizes());
  return softmax(output, dim, {});
}

}  // namespace shape

namespace composite {

Tensor softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim) {
  return output * (grad_output - ops::sum(grad_output * output, IntList{dim}, true));
}

Tensor log_softmax_backward(const Tensor& grad_output, const Tensor& output, int64_t dim) {
  return grad_output - ops::exp(output) * ops::sum(grad_output, IntList{dim}, true);
}

Tensor softmax_backward_data(const Tensor& grad_output, const Tensor& output, int64_t dim,
                             DType input_dtype) {
  return ops::to(ops::_softmax_backward(grad_output, output, dim), input_dtype);
}

}  // namespace composite
}  // namespace glass
