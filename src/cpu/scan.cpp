// Kernels of running totals. A float32 total is carried as float64, so a long scan does not drift.
#include "generated/scan.h"

#include <algorithm>
#include <cmath>

#include "cpu/fold.h"
#include "cpu/lines.h"

namespace glass::cpu {
namespace {

// Integers wrap around, which C++ defines only for the unsigned ones.
template <class T>
using Carry = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

// Sets the element at each offset to `step(carry, offset, previous)`, where `carry` is what that
// gave at the offset `previous`. A line starts with the input's own element.
template <class T, class Step>
void scan_lines(const Lines& lines, T* result, const T* input, bool reverse, Step step) {
  constexpr int64_t strip = 512;
  const int64_t stride = reverse ? -lines.inner : lines.inner;
  const int64_t length = lines.length;
  lines.for_each_strip(strip, [&](int64_t line, int64_t count) {
    const int64_t start = lines.start_of(line) + (reverse ? (length - 1) * lines.inner : 0);
    if (lines.inner == 1) {
      for (int64_t first = start; first < start + count * length; first += length) {
        Carry<T> carry = result[first] = input[first];
        for (int64_t i = 1, at = first + stride; i < length; ++i, at += stride) {
          carry = step(carry, at, at - stride);
          result[at] = static_cast<T>(carry);
        }
      }
      return;
    }
    Carry<T> carries[strip];
    for (int64_t k = 0; k < count; ++k) carries[k] = result[start + k] = input[start + k];
    for (int64_t i = 1, row = start + stride; i < length; ++i, row += stride) {
      for (int64_t k = 0; k < count; ++k) {
        carries[k] = step(carries[k], row + k, row + k - stride);
        result[row + k] = static_cast<T>(carries[k]);
      }
    }
  });
}

void scan(const Tensor& result, const Tensor& input, const Tensor& links, int64_t dim, bool reverse,
          bool multiply) {
  const DType dtype = compute_dtype(result.dtype());
  const Tensor terms = contiguous(converted(input, result.dtype()), dtype);
  const Tensor factors = contiguous(links, dtype);
  const Tensor totals = stand_in(result, dtype);
  visit_compute(dtype, [&]<class T>() {
    const T* term = terms.data<T>();
    const T* link = factors.data_or_null<T>();
    const auto run = [&](auto step) {
      scan_lines(Lines(input.sizes(), dim), totals.data<T>(), term, reverse, step);
    };
    if (multiply) {
      run([=](Carry<T> carry, int64_t at, int64_t /*previous*/) { return carry * term[at]; });
    } else if (link == nullptr) {
      run([=](Carry<T> carry, int64_t at, int64_t /*previous*/) { return carry + term[at]; });
    } else {
      run([=](Carry<T> carry, int64_t at, int64_t previous) {
        return carry * link[reverse ? previous : at] + term[at];
      });
    }
  });
  deliver(result, totals);
}

// `yields(best, next)` says whether the extreme so far gives way to the next number.
template <class Yields>
void scan_extremes(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim,
                   Yields yields) {
  const DType dtype = compute_dtype(input.dtype());
  const Tensor elements = contiguous(input, dtype), extremes = stand_in(values, dtype);
  const Lines lines(input.sizes(), dim);
  visit_compute(dtype, [&]<class T>() {
    lines.for_each_strip(16, [&](int64_t first, int64_t count) {
      const T* const element = elements.data<T>();
      T* const extreme = extremes.data<T>();
      auto* const index = indices.data<int64_t>();
      const int64_t length = lines.length, stride = lines.inner;
      for (int64_t line = first; line < first + count; ++line) {
        int64_t at = lines.start_of(line), position = 0;
        T best = element[at];
        for (int64_t i = 0; i < length; ++i, at += stride) {
          if (const T next = element[at]; next != next || yields(best, next)) {
            best = next;
            position = i;
          }
          extreme[at] = best;
          index[at] = position;
        }
      }
    });
  });
  deliver(values, extremes);
}

}  // namespace

void cumsum(const Tensor& result, const Tensor& input, int64_t dim,
            std::optional<DType> /*dtype*/) {
  scan(result, input, {}, dim, /*reverse=*/false, /*multiply=*/false);
}

void cumprod(const Tensor& result, const Tensor& input, int64_t dim,
             std::optional<DType> /*dtype*/) {
  scan(result, input, {}, dim, /*reverse=*/false, /*multiply=*/true);
}

void logcumsumexp(const Tensor& result, const Tensor& input, int64_t dim) {
  const Tensor terms = contiguous(input);
  visit_float(result.dtype(), [&]<class T>() {
    const T* term = terms.data<T>();
    const auto add = [=](double total, int64_t at, int64_t /*previous*/) {
      const double next = term[at];
      const double gap = total == next ? 0 : std::abs(total - next);  // infinities can be equal
      return std::max(total, next) + std::log1p(std::exp(-gap));
    };
    scan_lines(Lines(input.sizes(), dim), result.data<T>(), term, /*reverse=*/false, add);
  });
}

void cummax(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim) {
  scan_extremes(values, indices, input, dim, [](auto best, auto next) { return next >= best; });
}

void cummin(const Tensor& values, const Tensor& indices, const Tensor& input, int64_t dim) {
  scan_extremes(values, indices, input, dim, [](auto best, auto next) { return next <= best; });
}

void recurrence(const Tensor& result, const Tensor& input, const Tensor& links, int64_t dim,
                bool reverse) {
  scan(result, input, links, dim, reverse, /*multiply=*/false);
}

}  // namespace glass::cpu
