// Quantiles, as reads from sorted lines.
#include "generated/quantiles.h"

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/reduction.h"
#include "generated/rounding.h"
#include "generated/scatter.h"
#include "generated/sorting.h"
#include "generated/views.h"
#include "ops/operators.h"
#include "ops/reduction.h"

namespace glass::composite {
namespace {

void check_arguments(const Tensor& input, const Tensor& q) {
  check(input.numel() > 0, "the input must not be empty, but has shape {}", input.sizes());
  check(input.dtype() == DType::Float32 || input.dtype() == DType::Float64,
        "the input must be float32 or float64, not {}", input.dtype());
  check(q.dim() <= 1, "q must be a number or a vector, but has shape {}", q.sizes());
  check(q.dtype() == input.dtype(), "q is {}, but the input is {}", q.dtype(), input.dtype());
  check(q.is_meta() || ops::all(ops::ge(q, 0) * ops::le(q, 1)).item().to<bool>(),
        "q must be in the range [0, 1]");
}

// Where each quantile lies in each sorted line. NaN is sorted last.
Tensor ranks_in(const Tensor& sorted, const Tensor& q, bool skips_nan) {
  constexpr int64_t exact_in_float32 = 1 << 24;
  const int64_t last = sorted.size(-1) - 1;
  const Tensor fractions =
      ops::to(ops::flatten(q), last > exact_in_float32 ? DType::Float64 : q.dtype());
  if (!skips_nan)
    return ops::where(ops::isnan(ops::slice(sorted, -1, last)), last, fractions * last);
  return fractions * ops::clamp_min(last - ops::sum(ops::isnan(sorted), IntList{-1}, true), 0);
}

Tensor read_at(const Tensor& sorted, const Tensor& ranks, std::string_view interpolation) {
  const auto at = [&](const Tensor& whole) {
    return ops::gather(sorted, -1, ops::to(whole, DType::Int64));
  };
  if (interpolation == "lower") return at(ranks);
  if (interpolation == "higher") return at(ops::ceil(ranks));
  if (interpolation == "nearest") return at(ops::round(ranks));
  if (interpolation == "midpoint") return ops::lerp(at(ranks), at(ops::ceil(ranks)), Scalar(0.5));
  check(interpolation == "linear",
        "interpolation must be linear, lower, higher, midpoint or nearest, not '{}'",
        interpolation);
  return ops::lerp(at(ranks), at(ops::ceil(ranks)), ops::to(ops::frac(ranks), sorted.dtype()));
}

Tensor quantiles_of(const Tensor& input, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                    std::string_view interpolation, bool skips_nan) {
  check_arguments(input, q);
  Dims sizes(q.sizes());
  sizes.append(reduced_sizes(input.sizes(), dim ? DimList(IntList(&*dim, 1)) : DimList(), keepdim));
  const Tensor lines =
      dim && input.dim() > 0 ? ops::movedim(input, {*dim}, {-1}) : ops::flatten(input);
  const Tensor sorted = ops::sort(lines)[0];
  const Tensor values = read_at(sorted, ranks_in(sorted, q, skips_nan), interpolation);
  return ops::reshape(ops::movedim(values, {-1}, {0}), sizes);
}

Tensor as_fraction(const Tensor& input, double q) {
  check(q >= 0 && q <= 1, "q must be in the range [0, 1], but is {}", q);
  return ops::new_full(input, {}, q);
}

}  // namespace

Tensor quantile(const Tensor& input, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                std::string_view interpolation) {
  return quantiles_of(input, q, dim, keepdim, interpolation, /*skips_nan=*/false);
}

Tensor quantile(const Tensor& input, double q, std::optional<int64_t> dim, bool keepdim,
                std::string_view interpolation) {
  return quantile(input, as_fraction(input, q), dim, keepdim, interpolation);
}

Tensor nanquantile(const Tensor& input, const Tensor& q, std::optional<int64_t> dim, bool keepdim,
                   std::string_view interpolation) {
  return quantiles_of(input, q, dim, keepdim, interpolation, /*skips_nan=*/true);
}

Tensor nanquantile(const Tensor& input, double q, std::optional<int64_t> dim, bool keepdim,
                   std::string_view interpolation) {
  return nanquantile(input, as_fraction(input, q), dim, keepdim, interpolation);
}

}  // namespace glass::composite
