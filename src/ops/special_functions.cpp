// The shape rules, composites and gradients of ops/{probability,bessel,polynomials}.yaml.
#include <cmath>
#include <numbers>

#include "core/promotion.h"
#include "generated/bessel.h"
#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/probability.h"
#include "generated/ranges.h"
#include "generated/reduction.h"
#include "generated/special.h"
#include "generated/views.h"
#include "ops/bessel.h"
#include "ops/operators.h"
#include "ops/probability.h"

namespace glass {
namespace {

DType floating(DType dtype) { return is_floating(dtype) ? dtype : default_dtype(); }

}  // namespace

namespace shape {

TensorSpec real_function(const Tensor& input) {
  return TensorSpec::like(input, floating(input.dtype()));
}

TensorSpec real_function_of_two(Operand input, Operand other) {
  check(input.is_tensor() || other.is_tensor(), ErrorKind::Type,
        "at least one argument must be a tensor");
  Promotion promotion;
  Dims sizes;
  for (const Operand& operand : {input, other}) {
    operand.is_tensor() ? promotion.add(operand.tensor()) : promotion.add(operand.scalar());
    if (operand.is_tensor()) sizes = broadcast_sizes(sizes, operand.tensor().sizes());
  }
  const DType dtype = floating(promotion.result());
  for (const Operand& operand : {input, other}) {
    if (operand.is_tensor() && operand.tensor().sizes() == sizes) {
      return TensorSpec::like(operand.tensor(), dtype);
    }
  }
  return {sizes, dtype};
}

TensorSpec incomplete_gamma(const Tensor& input, const Tensor& other) {
  if (!is_floating(input.dtype()) && !is_floating(other.dtype())) fail_unsupported(input.dtype());
  return real_function_of_two(input, other);
}

}  // namespace shape

Tensor composite::mvlgamma(const Tensor& input, int64_t p) {
  check(input.dtype() != DType::Bool, "the input cannot be a bool tensor");
  check(p >= 1, "p has to be greater than or equal to 1, but is {}", p);
  const DType dtype = floating(input.dtype());
  const Tensor steps = ops::arange(p, compute_dtype(dtype), input.device()) * 0.5;
  const Tensor terms = ops::lgamma(ops::unsqueeze(input, -1) - steps);
  const auto size = static_cast<double>(p);
  const double constant = size * (size - 1) / 4 * std::log(std::numbers::pi);
  return ops::to(ops::sum(terms, {-1}) + constant, dtype);
}

namespace gradient {

Tensor bessel_ratio(const Tensor& first_order, const Tensor& x) {
  const Tensor is_zero = ops::eq(x, 0);
  return ops::where(is_zero, 0.5, first_order / ops::where(is_zero, 1, x));
}

Tensor of_first_argument(const char* function) {
  fail(ErrorKind::NotImplemented, "the derivative for '{}: input' is not implemented", function);
}

Tensor gamma_density(const Tensor& shape, const Tensor& x) {
  const DType dtype = compute_dtype(promote(shape.dtype(), x.dtype()));
  const Tensor wide_shape = ops::to(shape, dtype);
  const Tensor wide_x = ops::to(x, dtype);
  return ops::exp(ops::xlogy(wide_shape - 1, wide_x) - wide_x - ops::lgamma(wide_shape));
}

Tensor zeta(const Tensor& grad, Operand power, const Tensor& start) {
  const Tensor exponent = power.is_tensor()
                              ? ops::to(power.tensor(), grad.dtype())
                              : Tensor::scalar(power.scalar(), grad.dtype(), grad.device());
  return -grad * exponent * ops::special_zeta(exponent + 1, start);
}

}  // namespace gradient
}  // namespace glass
