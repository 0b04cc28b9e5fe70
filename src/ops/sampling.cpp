// Shapes of the draws that take their parameters from tensors, and of their derivatives.
#include "ops/sampling.h"

#include "generated/reduction.h"
#include "generated/sampling.h"
#include "ops/operators.h"

namespace glass {
namespace {

TensorSpec broadcast_floats(TensorList operands) {
  const DType dtype = operands[0].dtype();
  if (!is_floating(dtype)) fail_unsupported(dtype);
  Dims sizes;
  for (const Tensor& operand : operands) {
    check(operand.dtype() == dtype, "expects one dtype, but got {} and {}", dtype, operand.dtype());
    sizes = broadcast_sizes(sizes, operand.sizes());
  }
  return {sizes, dtype};
}

}  // namespace

namespace shape {

TensorSpec one_draw_each(const Tensor& input, Generator* /*generator*/) {
  return broadcast_floats({input});
}

TensorSpec binomial(const Tensor& count, const Tensor& prob, Generator* /*generator*/) {
  check(is_floating(count.dtype()) && is_floating(prob.dtype()), ErrorKind::Value,
        "count and prob must be floating, but they are {} and {}", count.dtype(), prob.dtype());
  return broadcast_floats({count, prob});
}

TensorSpec gamma_slope(const Tensor& input, const Tensor& output) {
  return broadcast_floats({input, output});
}

TensorSpec beta_slope(const Tensor& x, const Tensor& alpha, const Tensor& total) {
  return broadcast_floats({x, alpha, total});
}

}  // namespace shape

// Each share has a beta distribution. When a concentration rises, its share moves as that beta draw
// does, and the other shares make room in proportion (Jankowiak and Obermeyer, 2018).
Tensor gradient::dirichlet(const Tensor& grad, const Tensor& concentration, const Tensor& draw) {
  const auto row_sum = [](const Tensor& rows) { return ops::sum(rows, IntList{-1}, true); };
  return ops::_dirichlet_grad(draw, concentration, row_sum(concentration)) *
         (grad - row_sum(grad * draw));
}

}  // namespace glass
