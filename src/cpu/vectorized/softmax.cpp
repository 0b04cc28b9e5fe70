// Softmax over rows and over columns. A line is read from memory once; its later passes find it
// in the cache.
#include "cpu/vectorized/softmax.h"

#include "cpu/simd_math.h"
#include "cpu/vectorized/softmax_exp.h"

namespace glass::cpu {
namespace {

using simd::lanes;
using simd::load;
using simd::splat;
using simd::store;
using simd::Vec;

// A long sum is made of partial sums of this many terms, so that its rounding errors stay small.
constexpr int64_t terms_per_block = 64;

template <class T>
constexpr T minus_infinity = -__builtin_inff();

// Calls `body(offset, count)` for each vector of a run. The count is a constant in all but the
// last.
template <class T, class Body>
[[gnu::always_inline]] inline void each_vector(int64_t length, Body body) {
  int64_t i = 0;
  for (; i + lanes<T> <= length; i += lanes<T>) body(i, lanes<T>);
  if (i < length) body(i, length - i);
}

// The sum of `term(offset)` over the vectors of a run, whose length is a multiple of theirs.
template <class T, class Term>
[[gnu::always_inline]] inline Vec<T> sum_vectors(int64_t length, Term term) {
  Vec<T> total{};
  for (int64_t i = 0; i < length;) {
    const int64_t end = i + terms_per_block * lanes<T>;
    Vec<T> block{};
    for (const int64_t stop = end < length ? end : length; i < stop; i += lanes<T>)
      block += term(i);
    total += block;
  }
  return total;
}

// A NaN may be missed here, but it still makes the total NaN.
template <class T>
inline T peak_of(const T* row, int64_t length, Vec<T> peak) {
  constexpr int64_t width = lanes<T>;
  int64_t i = 0;
  for (; i + 4 * width <= length; i += 4 * width) {
    const Vec<T> first = simd::max(load(row + i), load(row + i + width));
    const Vec<T> second = simd::max(load(row + i + 2 * width), load(row + i + 3 * width));
    peak = simd::max(peak, simd::max(first, second));
  }
  for (; i < length; i += width) peak = simd::max(peak, load(row + i));
  return simd::max_lanes(peak);
}

// The elements after the last whole vector stay in a register, since partial stores are slow.
template <class T, bool Logarithm>
inline Normalizer<T> softmax_row(T* result, const T* input, int64_t length) {
  const int64_t rest = length % lanes<T>;
  const int64_t whole = length - rest;
  Vec<T> tail = rest > 0 ? load(input + whole, rest, minus_infinity<T>) : splat(minus_infinity<T>);
  const T peak = peak_of(input, whole, tail);

  Vec<T> totals = sum_vectors<T>(whole, [=](int64_t i) {
    const Vec<T> weight = exp_nonpositive(load(input + i) - peak);
    if constexpr (!Logarithm) store(result + i, weight);
    return weight;
  });
  if (rest > 0) {
    const Vec<T> weight = exp_nonpositive(tail - peak);
    totals += weight;
    if constexpr (!Logarithm) tail = weight;
  }
  const T total = simd::sum_lanes(totals);

  const T factor = Logarithm ? static_cast<T>(__builtin_log(total)) : 1 / total;
  const auto finish = [=](Vec<T> x) { return Logarithm ? x - peak - factor : x * factor; };
  const T* source = Logarithm ? input : result;
  for (int64_t i = 0; i < whole; i += lanes<T>) store(result + i, finish(load(source + i)));
  if (rest > 0) store(result + whole, finish(tail), rest);
  return {peak, total};
}

// One number for each column of a strip.
template <class T>
struct PerColumn {
  Vec<T>& operator[](int64_t column) { return vectors[static_cast<uint64_t>(column) / lanes<T>]; }
  Vec<T> vectors[softmax_strip_width / lanes<T>];
};

// Calls `body(offset, column, count)` for each vector of the rows from `begin` to `end`.
template <class T, class Body>
[[gnu::always_inline]] inline void each_in_rows(const SoftmaxStrip& strip, int64_t begin,
                                                int64_t end, Body body) {
  const int64_t count = strip.count;
  const int64_t stride = strip.stride;
  for (int64_t row = begin * stride; row < end * stride; row += stride) {
    each_vector<T>(count, [&](int64_t column, int64_t used)
                              __attribute__((always_inline)) { body(row + column, column, used); });
  }
}

template <class T, class Term>
[[gnu::always_inline]] inline void sum_columns(PerColumn<T>& totals, const SoftmaxStrip& strip,
                                               Term term) {
  PerColumn<T> block;
  for (int64_t column = 0; column < strip.count; column += lanes<T>) {
    totals[column] = block[column] = Vec<T>{};
  }
  for (int64_t row = 0; row < strip.length; row += terms_per_block) {
    const int64_t end = row + terms_per_block < strip.length ? row + terms_per_block : strip.length;
    each_in_rows<T>(strip, row, end, [&](int64_t at, int64_t column, int64_t used) {
      block[column] += term(at, column, used);
    });
    for (int64_t column = 0; column < strip.count; column += lanes<T>) {
      totals[column] += block[column];
      block[column] = Vec<T>{};
    }
  }
}

template <class T>
void softmax_columns(const SoftmaxStrip& strip, T* result, const T* input) {
  const bool logarithm = strip.logarithm;
  PerColumn<T> peaks;
  PerColumn<T> factors;
  for (int64_t column = 0; column < strip.count; column += lanes<T>) {
    peaks[column] = splat(minus_infinity<T>);
  }
  each_in_rows<T>(strip, 0, strip.length, [&](int64_t at, int64_t column, int64_t used) {
    peaks[column] = simd::max(peaks[column], load(input + at, used));
  });
  sum_columns(factors, strip, [&](int64_t at, int64_t column, int64_t used) {
    const Vec<T> weight = exp_nonpositive(load(input + at, used) - peaks[column]);
    if (!logarithm) store(result + at, weight, used);
    return weight;
  });
  for (int64_t column = 0; column < strip.count; column += lanes<T>) {
    factors[column] = logarithm ? simd::log(factors[column]) : 1 / factors[column];
  }
  each_in_rows<T>(strip, 0, strip.length, [&](int64_t at, int64_t column, int64_t used) {
    const Vec<T> value = logarithm ? load(input + at, used) - peaks[column] - factors[column]
                                   : load(result + at, used) * factors[column];
    store(result + at, value, used);
  });
}

// Both gradients take the total of `term` over a line, and then `slope` at each element.
template <class T, bool Logarithm>
struct Gradient {
  const T* grad;
  const T* output;

  [[gnu::always_inline]] Vec<T> term(int64_t at, int64_t used) const {
    return Logarithm ? load(grad + at, used) : load(grad + at, used) * load(output + at, used);
  }
  [[gnu::always_inline]] Vec<T> slope(int64_t at, int64_t used, Vec<T> total) const {
    const Vec<T> y = load(output + at, used);
    return Logarithm ? load(grad + at, used) - exp_nonpositive(y) * total
                     : y * (load(grad + at, used) - total);
  }
};

template <class T, bool Logarithm>
void backward_lines(const SoftmaxStrip& strip, T* result, Gradient<T, Logarithm> gradient) {
  if (strip.stride != 1) {
    PerColumn<T> totals;
    sum_columns(totals, strip, [=](int64_t at, int64_t /*column*/, int64_t used) {
      return gradient.term(at, used);
    });
    return each_in_rows<T>(strip, 0, strip.length, [&](int64_t at, int64_t column, int64_t used) {
      store(result + at, gradient.slope(at, used, totals[column]), used);
    });
  }
  const int64_t length = strip.length;
  const int64_t whole = length - length % lanes<T>;
  for (int64_t row = 0, end = strip.count * length; row < end; row += length) {
    Vec<T> totals =
        sum_vectors<T>(whole, [=](int64_t i) { return gradient.term(row + i, lanes<T>); });
    if (whole < length) totals += gradient.term(row + whole, length - whole);
    const Vec<T> total = splat(simd::sum_lanes(totals));
    each_vector<T>(length, [=](int64_t i, int64_t used) __attribute__((always_inline)) {
      store(result + row + i, gradient.slope(row + i, used, total), used);
    });
  }
}

}  // namespace

template <Isa isa, class T>
void SoftmaxKernels<isa, T>::forward(const SoftmaxStrip& strip, T* result, const T* input,
                                     Normalizer<T>* normalizers) {
  if (strip.stride != 1) return softmax_columns(strip, result, input);
  const int64_t length = strip.length;
  for (int64_t row = 0; row < strip.count; ++row, result += length, input += length) {
    const Normalizer<T> normalizer = strip.logarithm ? softmax_row<T, true>(result, input, length)
                                                     : softmax_row<T, false>(result, input, length);
    if (normalizers != nullptr) normalizers[row] = normalizer;
  }
}

template <Isa isa, class T>
void SoftmaxKernels<isa, T>::backward(const SoftmaxStrip& strip, T* result, const T* grad,
                                      const T* output) {
  if (strip.logarithm) return backward_lines(strip, result, Gradient<T, true>{grad, output});
  backward_lines(strip, result, Gradient<T, false>{grad, output});
}

template <Isa isa, class T>
void SoftmaxKernels<isa, T>::scale(T* result, const T* input, int64_t count, T factor) {
  each_vector<T>(count, [=](int64_t i, int64_t used) {
    store(result + i, load(input + i, used) * factor, used);
  });
}

template struct SoftmaxKernels<this_isa, float>;
template struct SoftmaxKernels<this_isa, double>;

}  // namespace glass::cpu
