// The complex forms of reductions, scans and ranges. See Note [Complex numbers are pairs].
#include <cmath>
#include <numbers>

#include "generated/comparison.h"
#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/extremes.h"
#include "generated/factories.h"
#include "generated/indexing.h"
#include "generated/joining.h"
#include "generated/masking.h"
#include "generated/ranges.h"
#include "generated/reduction.h"
#include "generated/rounding.h"
#include "generated/scan.h"
#include "generated/scatter.h"
#include "generated/statistics.h"
#include "generated/view_copies.h"
#include "generated/views.h"
#include "ops/indexing.h"
#include "ops/operators.h"
#include "ops/reduction.h"

namespace glass::complex_form {
namespace {

// The running totals of an associative `combine(earlier, later)`. Neighbours are combined, and the
// line of half the length is scanned, which gives every second total. One more step gives the rest.
Tensor scan(const Tensor& input, int64_t dim, Tensor (*combine)(const Tensor&, const Tensor&)) {
  const int64_t length = line_length(input.sizes(), dim);
  if (length <= 1) return ops::clone(input);
  const auto every_second = [&](int64_t start, int64_t end) {
    return ops::slice(input, dim, start, end, 2);
  };
  const Tensor odd =
      scan(combine(every_second(0, length - 1), every_second(1, length)), dim, combine);
  const Tensor even = combine(ops::narrow(odd, dim, 0, (length - 1) / 2), every_second(2, length));
  return ops::slice_scatter(ops::slice_scatter(input, odd, dim, 1, length, 2), even, dim, 2, length,
                            2);
}

Tensor rises(const Tensor& earlier, const Tensor& later) {
  return ops::gt(ops::real(later), ops::real(earlier));
}

Tensor log_add_exp(const Tensor& earlier, const Tensor& later) {
  const Tensor is_rising = rises(earlier, later);
  const Tensor larger = ops::where(is_rising, later, earlier);
  const Tensor smaller = ops::where(is_rising, earlier, later);
  const Tensor vanishes = ops::isneginf(ops::real(smaller));
  const Tensor gap = ops::where(vanishes, 0, smaller - larger);
  return larger + ops::where(vanishes, 0, ops::log(ops::exp(gap) + 1));
}

}  // namespace

// The halves are multiplied until one element is left.
Tensor product(const Tensor& input, int64_t dim, bool keepdim, std::optional<DType> dtype) {
  Tensor factors = ops::to(input, dtype.value_or(input.dtype()));
  if (!is_complex(factors.dtype())) return ops::prod(factors, dim, keepdim);
  int64_t length = line_length(input.sizes(), dim);
  if (length == 0) return ops::sum(factors, IntList{dim}, keepdim) + 1;
  for (; length > 1; length -= length / 2) {
    const int64_t half = length / 2;
    const Tensor pairs = ops::narrow(factors, dim, 0, half) * ops::narrow(factors, dim, half, half);
    factors = ops::cat({pairs, ops::slice(factors, dim, 2 * half)}, dim);
  }
  return ops::sum(factors, IntList{dim}, keepdim);
}

Tensor product(const Tensor& input, std::optional<DType> dtype) {
  return product(ops::flatten(input), 0, false, dtype);
}

Tensor cumprod(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  const Tensor factors = ops::to(input, dtype.value_or(input.dtype()));
  if (!is_complex(factors.dtype())) return ops::cumprod(factors, dim);
  return scan(ops::contiguous(factors), dim,
              [](const Tensor& a, const Tensor& b) { return a * b; });
}

Tensor logsumexp(const Tensor& input, IntList dim, bool keepdim) {
  if (input.numel() == 0) return ops::log(ops::sum(input, dim, keepdim));
  const Tensor largest = ops::amax(ops::real(ops::detach(input)), dim, true);
  const Tensor peaks = ops::where(ops::isinf(largest), 0, largest);
  const Tensor logs = ops::log(ops::sum(ops::exp(input - peaks), dim, keepdim));
  return logs + ops::reshape(peaks, logs.sizes());
}

// The scan finds a phase only up to whole turns, which are then counted as a loop would: each step
// stays within a quarter turn of its larger operand.
Tensor logcumsumexp(const Tensor& input, int64_t dim) {
  const int64_t length = line_length(input.sizes(), dim);
  Tensor totals = scan(ops::contiguous(input), dim, log_add_exp);
  if (length <= 1) return totals;
  constexpr double turn = 2 * std::numbers::pi;
  const Tensor found = ops::detach(totals), given = ops::detach(input);
  const Tensor before =
      ops::cat({ops::narrow(found, dim, 0, 1), ops::slice(found, dim, 0, -1)}, dim);
  const Tensor restarts = rises(before, given);
  const Tensor slips = ops::imag(ops::where(restarts, given, before)) - ops::imag(found);
  const Tensor turns =
      ops::_recurrence(ops::round(ops::where(ops::isfinite(slips), slips / turn, 0)),
                       1 - ops::to(restarts, slips), dim, false);
  return ops::complex(ops::real(totals), ops::imag(totals) + turns * turn);
}

Tensor any(const Tensor& input, DimList dim, bool keepdim) {
  return ops::any(ops::ne(input, 0), dim, keepdim);
}

Tensor all(const Tensor& input, DimList dim, bool keepdim) {
  return ops::all(ops::ne(input, 0), dim, keepdim);
}

Tensor nonzero(const Tensor& input) { return ops::nonzero(ops::ne(input, 0)); }

std::array<Tensor, 2> var_mean(const Tensor& input, DimList dim, std::optional<double> correction,
                               bool keepdim) {
  return {ops::var(input, dim, correction, keepdim), ops::mean(input, dim, keepdim)};
}

std::array<Tensor, 2> std_mean(const Tensor& input, DimList dim, std::optional<double> correction,
                               bool keepdim) {
  return {ops::std(input, dim, correction, keepdim), ops::mean(input, dim, keepdim)};
}

Tensor index_add(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha) {
  shape::index_add(input, dim, index, source, alpha);
  const Tensor terms = alpha.is_complex() || alpha.to<double>() != 1 ? source * alpha : source;
  return ops::complex(ops::index_add(ops::real(input), dim, index, ops::real(terms)),
                      ops::index_add(ops::imag(input), dim, index, ops::imag(terms)));
}

Tensor scatter_reduce(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self) {
  check_same_dtype(input, src);
  const auto reduced = [&](Tensor (*part)(const Tensor&), std::string_view how) {
    return ops::scatter_reduce(part(input), dim, index, part(src), how, include_self);
  };
  if (reduce == "prod") return ops::polar(reduced(ops::abs, "prod"), reduced(ops::angle, "sum"));
  check(reduce == "sum" || reduce == "mean",
        "complex numbers can be reduced by sum, prod or mean, not '{}'", reduce);
  return ops::complex(reduced(ops::real, reduce), reduced(ops::imag, reduce));
}

Tensor linspace(Scalar start, Scalar end, int64_t steps, std::optional<DType> dtype,
                std::optional<Device> device) {
  const DType type = dtype.value_or(complex_dtype(default_dtype()));
  check(is_complex(type), "a range with a complex end cannot have dtype {}", type);
  const auto part = [&](Scalar first, Scalar last) {
    return ops::linspace(first, last, steps, real_dtype(type), device);
  };
  return ops::complex(part(start.to<double>(), end.to<double>()), part(start.imag(), end.imag()));
}

Tensor logspace(Scalar start, Scalar end, int64_t steps, double base, std::optional<DType> dtype,
                std::optional<Device> device) {
  const DType type = linspace(start, end, 0, dtype, device).dtype();
  const Tensor exponents = linspace(start, end, steps, DType::Complex128, device);
  const Scalar log_base =
      Scalar::complex(std::log(std::abs(base)), base < 0 ? std::numbers::pi : 0);
  return ops::to(ops::exp(exponents * log_base), type);
}

}  // namespace glass::complex_form
