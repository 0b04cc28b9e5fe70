// The checks, composites and complex forms of ops/special.yaml.
#include "generated/special.h"

#include <numbers>

#include "generated/comparison.h"
#include "generated/complex.h"
#include "generated/elementary.h"
#include "generated/logic.h"
#include "ops/operators.h"

namespace glass {

namespace shape {

void polygamma(int64_t n, const Tensor& /*input*/) {
  constexpr int64_t highest = 170;  // the factorial of a higher order overflows float64
  check(n >= 0 && n <= highest, "the order must be from 0 to {}, but is {}", highest, n);
}

void polygamma(const Tensor& input, int64_t n) { polygamma(n, input); }

}  // namespace shape

namespace composite {

Tensor logit(const Tensor& input, std::optional<double> eps) {
  return ops::_logit(input, eps.value_or(-1));
}

}  // namespace composite

namespace complex_form {

Tensor sinc(const Tensor& input) {
  const Tensor is_zero = ops::eq(input, 0);
  const Tensor angle = ops::where(is_zero, 1, input) * std::numbers::pi;
  return ops::where(is_zero, 1, ops::sin(angle) / angle);
}

Tensor logaddexp(const Tensor& input, const Tensor& other) {
  const Tensor is_larger = ops::gt(ops::real(input), ops::real(other));
  const Tensor larger = ops::where(is_larger, input, other);
  const Tensor smaller = ops::where(is_larger, other, input);
  const Tensor gap = smaller - larger;
  // Equal infinities have no gap, though their difference is NaN.
  const Tensor top = ops::real(larger);
  const Tensor is_level = ops::logical_and(ops::isinf(top), ops::eq(top, ops::real(smaller)));
  const Tensor drop = ops::where(is_level, 0, ops::real(gap));
  return larger + ops::log1p(ops::polar(ops::exp(drop), ops::imag(gap)));
}

}  // namespace complex_form

}  // namespace glass
