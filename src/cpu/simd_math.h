// Elementary functions of vectors. Eager kernels and generated kernels share them.
#pragma once

#include "cpu/simd.h"

namespace glass::simd {
namespace {

// c0 + c1 x + c2 x² + ..., by Horner's rule.
template <Vector V, class... Rest>
inline V polynomial(V x, double c0, Rest... rest) {
  const V constant = splat(static_cast<Element<V>>(c0));
  if constexpr (sizeof...(rest) == 0) {
    return constant;
  } else {
    return fma(polynomial(x, rest...), x, constant);
  }
}

template <Vector V>
inline V abs(V x) {
  return bit_cast<V>(bit_cast<Mask<V>>(x) & ~bit_cast<Mask<V>>(-V{}));
}

// e^x = 2^n e^r, where n is the integer nearest to x / ln 2, so that |r| <= ln 2 / 2.
inline Floats exp(Floats x) {
  x = min(splat(89.0F), max(splat(-104.0F), x));  // NaN passes through both
  const Floats rounder = splat(0x1.8p23F);        // adding this leaves n in the low bits
  const Floats shifted = fma(x, splat(1.44269504F), rounder);
  const Floats n = shifted - rounder;
  const Floats r = fma(n, splat(-3.19461849e-5F), fma(n, splat(-0.693115234375F), x));
  const Floats e_r = polynomial(r, 1, 1, 0.5, 0.16666576, 0.041666467, 0.008363175, 0.0013933644);
  // 2^n is applied in two halves, so that results near overflow and underflow are right.
  const auto whole = bit_cast<Vec<int>>(shifted) - bit_cast<Vec<int>>(rounder);
  const auto half = whole >> 1;
  return e_r * bit_cast<Floats>((half + 127) << 23) * bit_cast<Floats>((whole - half + 127) << 23);
}

inline Doubles exp(Doubles x) {
  return each_lane(x, [](double lane) { return __builtin_exp(lane); });
}

}  // namespace
}  // namespace glass::simd
