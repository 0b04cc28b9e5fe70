// Vector functions whose results are exact: signs, rounding, remainders and integer arithmetic.
#pragma once

#include "cpu/math/tools.h"

namespace glass {
[[noreturn]] void fail_zero_division();
}

namespace glass::simd {
namespace {

template <FloatVector V>
inline V abs(V x) {
  return bit_cast<V>(bits_of(x) & ~bits_of(-V{}));
}

template <FloatVector V>
inline V copysign(V magnitude, V sign) {
  return bit_cast<V>(bits_of(abs(magnitude)) | (bits_of(sign) & bits_of(-V{})));
}

// A lane of all ones is a NaN, and setting bits is cheaper than choosing between two vectors.
template <Vector V>
inline V with_nans_of(V source, V x) {
  return bit_cast<V>(bit_cast<Mask<V>>(x) | (source != source));
}

// Unlike `max` and `min`, these give NaN if either argument is NaN.
template <Vector V>
inline V maximum(V a, V b) {
  return with_nans_of(a, max(a, b));
}
template <Vector V>
inline V minimum(V a, V b) {
  return with_nans_of(a, min(a, b));
}

// The two came together, in every instruction set that is built.
inline constexpr bool has_rounding_instructions = has_fused_multiply_add;

// Ties go to the even neighbour.
template <FloatVector V>
inline V round(V x) {
  if constexpr (has_rounding_instructions && sizeof(Element<V>) == 4) {
    return each_lane(x, [](float lane) { return __builtin_rintf(lane); });
  }
  const V size = abs(x);
  return size < first_coarse<V> ? copysign(size + first_coarse<V> - first_coarse<V>, x) : x;
}

template <FloatVector V>
inline V floor(V x) {
  if constexpr (has_rounding_instructions && sizeof(Element<V>) == 4) {
    return each_lane(x, [](float lane) { return __builtin_floorf(lane); });
  }
  const V nearest = round(x);
  return nearest > x ? nearest - 1 : nearest;
}

template <FloatVector V>
inline V ceil(V x) {
  return -floor(-x);
}

template <FloatVector V>
inline V trunc(V x) {
  if constexpr (has_rounding_instructions && sizeof(Element<V>) == 4) {
    return each_lane(x, [](float lane) { return __builtin_truncf(lane); });
  }
  return copysign(floor(abs(x)), x);
}

// The remainder that has the sign of x.
inline Doubles fmod(Doubles x, Doubles y) {
  return lane_by_lane(x, y, +[](double a, double b) { return __builtin_fmod(a, b); });
}

[[gnu::noinline]] inline Floats fmod(Floats x, Floats y) {
  // In float64, a quotient of up to 24 bits times the divisor is exact.
  const Floats rest =
      in_float64(abs(x), abs(y), [](Doubles a, Doubles b) { return a - floor(a / b) * b; });
  const auto exact = (abs(x) < abs(y) * 0x1p24F) & (abs(y) < infinity);
  if (!any_lane(~exact)) return copysign(rest, x);
  return lane_by_lane(x, y, +[](float a, float b) { return __builtin_fmodf(a, b); });
}

inline Floats nextafter(Floats x, Floats y) {
  return lane_by_lane(x, y, +[](float a, float b) { return __builtin_nextafterf(a, b); });
}
inline Doubles nextafter(Doubles x, Doubles y) {
  return lane_by_lane(x, y, +[](double a, double b) { return __builtin_nextafter(a, b); });
}

// Integers wrap around when they overflow, so the arithmetic that may overflow is unsigned.
using Signed = __INT64_TYPE__;
using Unsigned = __UINT64_TYPE__;

inline Signed negated(Signed x) { return static_cast<Signed>(-static_cast<Unsigned>(x)); }

inline Integers abs(Integers x) {
  return each_lane(x, [](Signed lane) { return lane < 0 ? negated(lane) : lane; });
}

// Rounds towards zero. Small quotients, which are the usual ones, are exact in float64.
inline Integers trunc_divide(Integers x, Integers y) {
  constexpr Signed limit = Signed{1} << 51;
  const auto is_large = [](Integers a) { return bit_cast<Vec<Unsigned>>(a + limit) >> 52; };
  if (!any_lane(bit_cast<Integers>(is_large(x) | is_large(y)) | (y == 0))) {
    const Integers zero = bit_cast<Integers>(splat(rounder<Doubles>));
    const auto as_float = [&](Integers a) {
      return bit_cast<Doubles>(a + zero) - rounder<Doubles>;
    };
    return bit_cast<Integers>(trunc(as_float(x) / as_float(y)) + rounder<Doubles>) - zero;
  }
  return lane_by_lane(
      x, y, +[](Signed a, Signed b) -> Signed {
        if (b == 0) fail_zero_division();
        return b == -1 ? negated(a) : a / b;  // the CPU traps on the lowest integer over -1
      });
}

inline Integers fmod(Integers x, Integers y) { return x - trunc_divide(x, y) * y; }

template <FloatVector V>
inline V trunc_divide(V x, V y) {
  return trunc(x / y);
}

// Where rounding a quotient down differs from rounding it towards zero.
template <Vector V>
inline Mask<V> rounds_further_down(V rest, V divisor) {
  return (rest != 0) & ((rest < 0) ^ (divisor < 0));
}

// The remainder that has the sign of y.
template <Vector V>
inline V remainder(V x, V y) {
  const V rest = fmod(x, y);
  return rounds_further_down(rest, y) ? rest + y : rest;
}

inline Integers floor_divide(Integers x, Integers y) {
  const Integers quotient = trunc_divide(x, y);
  return rounds_further_down(x - quotient * y, y) ? quotient - 1 : quotient;
}

// It goes by the exact remainder, since x / y may have been rounded up to an integer.
template <FloatVector V>
[[gnu::noinline]] V floor_divide(V x, V y) {
  const V rest = fmod(x, y);
  const V towards_zero = (x - rest) / y;
  const V quotient = rounds_further_down(rest, y) ? towards_zero - 1 : towards_zero;
  const V below = floor(quotient);
  const V nearest = quotient - below > Element<V>(0.5) ? below + 1 : below;
  return y == 0 ? x / y : copysign(nearest, x / y);
}

// A negative power rounds towards zero.
inline Integers pow(Integers x, Integers y) {
  return lane_by_lane(
      x, y, +[](Signed base, Signed exponent) -> Signed {
        if (exponent < 0 && base != 1 && base != -1) return 0;
        Unsigned power = 1;
        Unsigned square = base;
        for (Unsigned rest = exponent < 0 ? exponent & 1 : exponent; rest != 0; rest >>= 1) {
          if ((rest & 1) != 0) power *= square;
          square *= square;
        }
        return static_cast<Signed>(power);
      });
}

inline Integers gcd(Integers x, Integers y) {
  return lane_by_lane(
      abs(x), abs(y), +[](Unsigned a, Unsigned b) {
        while (b != 0) {
          const Unsigned rest = a % b;
          a = b;
          b = rest;
        }
        return a;
      });
}

// A count that is negative or too large shifts every bit out.
inline Integers shift_left(Integers x, Integers count) {
  return lane_by_lane(
      x, count, +[](Unsigned a, Unsigned n) -> Unsigned { return n < 64 ? a << n : 0; });
}
inline Integers shift_right(Integers x, Integers count) {
  return lane_by_lane(
      x, count, +[](Signed a, Signed n) { return a >> (n < 0 || n > 63 ? 63 : n); });
}

}  // namespace
}  // namespace glass::simd
