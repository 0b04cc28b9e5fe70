// The matrix exponential by scaling and squaring: exp(A) = exp(A / 2^s)^(2^s), where each matrix's
// own s brings its norm to 2 or less, so that a short Taylor series is exact to rounding.
#include "generated/linalg_product.h"

#include <cmath>

#include "cpu/copy.h"
#include "generated/comparison.h"
#include "generated/elementary.h"
#include "generated/extremes.h"
#include "generated/matmul.h"
#include "generated/reduction.h"
#include "generated/rounding.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass::cpu {
namespace {

// Horner's rule in A^4, with cubics for coefficients, costs one product for every four terms.
// The first term left out is 2^16 / 16! = 3e-9 in float32, and 2^24 / 24! = 3e-17 in float64.
Tensor taylor_series(const Tensor& a) {
  const int terms = real_dtype(a.dtype()) == DType::Float32 ? 16 : 24;
  const Tensor square = ops::matmul(a, a);
  const Tensor powers[] = {linalg::identity_like(a), a, square, ops::matmul(square, a)};
  const Tensor fourth = ops::matmul(square, square);
  Tensor sum;
  for (int term = terms - 1; term >= 0; --term) {
    const double coefficient = 1 / std::tgamma(term + 1);
    const Tensor& power = powers[term % 4];
    sum = sum.defined() ? ops::add_(sum, power, coefficient) : power * coefficient;
    if (term % 4 == 0 && term > 0) sum = ops::matmul(sum, fourth);
  }
  return sum;
}

}  // namespace

void matrix_exp(const Tensor& result, const Tensor& input) {
  if (input.size(-1) == 1) return copy_elements(result, ops::exp(input));
  const Tensor norms = ops::amax(ops::sum(ops::abs(input), IntList{-2}, true), IntList{-1}, true);
  const Tensor is_finite = ops::isfinite(norms);
  const Tensor halvings = ops::clamp_min(ops::ceil(ops::log2(norms)) - 1, Scalar(0));
  const Tensor squarings = ops::where(is_finite, halvings, 0);
  Tensor power = taylor_series(input * ops::where(is_finite, ops::exp2(-squarings), double{NAN}));

  const auto fewest = ops::amin(squarings).item().to<int64_t>();
  const auto most = ops::amax(squarings).item().to<int64_t>();
  for (int64_t done = 0; done < most; ++done) {
    const Tensor square = ops::matmul(power, power);
    power = done < fewest ? square : ops::where(ops::gt(squarings, done), square, power);
  }
  copy_elements(result, power);
}

}  // namespace glass::cpu
