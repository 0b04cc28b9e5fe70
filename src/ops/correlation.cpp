// Covariance and correlation matrices.
#include "generated/correlation.h"

#include "core/host.h"
#include "generated/comparison.h"
#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/factories.h"
#include "generated/joining.h"
#include "generated/matmul.h"
#include "generated/reduction.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass::composite {
namespace {

// A meta tensor has no values, and so none that are wrong.
bool holds_anywhere(const Tensor& condition) {
  return !condition.is_meta() && ops::any(condition).item().to<bool>();
}

void check_weights(const Tensor& weights, const char* name, Category category, int64_t count) {
  if (!weights.defined()) return;
  check(category_of(weights.dtype()) == category, "{} must be {}, not {}", name,
        category == Category::Integer ? "integers" : "floating point", weights.dtype());
  check(weights.dim() <= 1 && weights.numel() == count,
        "{} must have one weight for each of {} observations, but has shape {}", name, count,
        weights.sizes());
  check(!holds_anywhere(ops::lt(weights, 0)), "{} must not be negative", name);
}

}  // namespace

Tensor cov(const Tensor& input, int64_t correction, const Tensor& fweights,
           const Tensor& aweights) {
  check(input.dim() <= 2, "the input has at most 2 dimensions, but its shape is {}", input.sizes());
  check(input.dtype() != DType::Bool, "expected numbers, not bool");
  const Tensor samples = ops::_with_rank(input, 2);
  const int64_t count = samples.size(1);
  check_weights(fweights, "fweights", Category::Integer, count);
  check_weights(aweights, "aweights", Category::Floating, count);

  Tensor weights = fweights;
  if (aweights.defined()) weights = fweights.defined() ? fweights * aweights : aweights;
  const auto weighted = [&](const Tensor& terms) {
    return weights.defined() ? terms * weights : terms;
  };
  const Tensor total =
      weights.defined() ? ops::sum(weights) : ops::new_full(input, {}, count, DType::Int64);
  check(!weights.defined() || !holds_anywhere(ops::eq(total, 0)), "the weights sum to zero");
  const Tensor freedom = aweights.defined() && correction != 0
                             ? total - ops::sum(weights * aweights) * correction / total
                             : total - correction;
  if (holds_anywhere(ops::le(freedom, 0))) {
    host.warn("cov: the degrees of freedom are <= 0; correction needs more observations than this");
  }

  const Tensor deviations = samples - ops::sum(weighted(samples), IntList{1}, true) / total;
  const Tensor products = ops::mm(deviations, ops::conj(ops::t(weighted(deviations))));
  return ops::squeeze(products / ops::clamp_min(freedom, 0));
}

Tensor corrcoef(const Tensor& input) {
  const Tensor covariances = ops::cov(input);
  if (covariances.dim() == 0) return covariances / covariances;
  const Tensor spreads = ops::sqrt(ops::real(ops::diagonal(covariances)));
  const Tensor ratios = covariances / ops::unsqueeze(spreads, 1) / spreads;
  // Rounding can carry a ratio just past its bounds.
  const auto bounded = [](const Tensor& part) { return ops::clamp(part, Scalar(-1), Scalar(1)); };
  if (!is_complex(ratios.dtype())) return bounded(ratios);
  return ops::complex(bounded(ops::real(ratios)), bounded(ops::imag(ratios)));
}

}  // namespace glass::composite
