// What the vector functions are built from: bit patterns, polynomials, and ways to leave float32.
#pragma once

#include "cpu/simd.h"

namespace glass::simd {
namespace {

template <class V>
concept FloatVector = Vector<V> && (Element<V>(0.5) != 0);

using Integers = Vec<__INT64_TYPE__>;

inline constexpr float infinity = __builtin_inff();
inline constexpr float not_a_number = __builtin_nanf("");

template <FloatVector V>
inline constexpr int fraction_bits = sizeof(Element<V>) == 4 ? 23 : 52;
template <FloatVector V>
inline constexpr int exponent_bias = sizeof(Element<V>) == 4 ? 127 : 1023;
// Every number from here up is an integer.
template <FloatVector V>
inline constexpr Element<V> first_coarse = sizeof(Element<V>) == 4 ? 0x1p23 : 0x1p52;
// Adding this to a small number rounds it to an integer, which is left in the low bits.
template <FloatVector V>
inline constexpr Element<V> rounder = 1.5 * first_coarse<V>;

inline Vec<unsigned> bits_of(Floats x) { return bit_cast<Vec<unsigned>>(x); }
inline Vec<__UINT64_TYPE__> bits_of(Doubles x) { return bit_cast<Vec<__UINT64_TYPE__>>(x); }

template <Vector V>
inline V constant(double value) {
  return splat(static_cast<Element<V>>(value));
}

// NaN passes through.
template <FloatVector V>
inline V limited(V x, double low, double high) {
  return min(constant<V>(high), max(constant<V>(low), x));
}

// c0 + c1 x + c2 x² + ..., by Horner's rule.
template <Vector V, class... Rest>
inline V polynomial(V x, double c0, Rest... rest) {
  const double coefficients[] = {c0, static_cast<double>(rest)...};
  V sum = constant<V>(coefficients[sizeof...(rest)]);
#pragma GCC unroll 16
  for (int power = sizeof...(rest); power > 0; --power) {
    sum = fma(sum, x, constant<V>(coefficients[power - 1]));
  }
  return sum;
}

// The lanes of a float32 vector as two float64 vectors, for steps that need more digits.
struct Widened {
  using Whole = VectorOf<double, 2 * register_bytes>::type;

  explicit Widened(Floats x) {
    const Whole whole = __builtin_convertvector(x, Whole);
    __builtin_memcpy(halves, &whole, sizeof whole);
  }
  Floats narrowed() const {
    Whole whole;
    __builtin_memcpy(&whole, halves, sizeof whole);
    return __builtin_convertvector(whole, Floats);
  }

  Doubles halves[2];
};

// `function(x, y)`, computed in float64 and rounded once.
template <class Function>
inline Floats in_float64(Floats x, Floats y, Function function) {
  Widened first(x);
  const Widened second(y);
  first.halves[0] = function(first.halves[0], second.halves[0]);
  first.halves[1] = function(first.halves[1], second.halves[1]);
  return first.narrowed();
}

// Calls a scalar function for each lane. It is out of line, so that each use compiles to one call.
template <Vector V>
[[gnu::noinline]] V lane_by_lane(V x, double (*function)(double)) {
#pragma GCC unroll 1
  for (int lane = 0; lane < lanes<Element<V>>; ++lane) x[lane] = function(x[lane]);
  return x;
}
template <Vector V, class T>
[[gnu::noinline]] V lane_by_lane(V x, V y, T (*function)(T, T)) {
#pragma GCC unroll 1
  for (int lane = 0; lane < lanes<Element<V>>; ++lane) x[lane] = function(x[lane], y[lane]);
  return x;
}

}  // namespace
}  // namespace glass::simd
