// The error functions and gamma functions of vectors.
#pragma once

#include "cpu/math/exponential.h"

// Unlike `lgamma`, it does not write the sign to a global that all threads would fight over.
extern "C" double lgamma_r(double, int*) noexcept;  // NOLINT: <math.h> may have declared it too

namespace glass::simd {
namespace {

// Near zero an odd polynomial, and beyond that one minus a tail whose logarithm is a polynomial.
inline Floats erf(Floats x) {
  const Floats size = min(splat(4.0F), abs(x));
  const Floats curve =
      polynomial(x * x, 0.12837915, -0.376125, 0.11281878, -0.02676862, 0.004995919, -0.000600415);
  const Floats log_tail = polynomial(size - 1, -2.6684165, -3.8072274, -1.216391, -0.0595449,
                                     0.01339756, -0.0017890618);
  const Exponent n(log_tail);
  const Floats outer = fma(exp2_near_zero(log_tail - n.whole()), -n.power(), splat(1.0F));
  return size < 0.92F ? fma(curve, x, x) : copysign(outer, x);
}

// erfc |x| = q e^(-x²) 2^P(q), where q = 2 / (2 + |x|)
[[gnu::noinline]] inline Floats erfc(Floats x) {
  Widened wide(min(splat(10.2F), abs(x)));
  for (Doubles& size : wide.halves) {
    const Doubles q = 2 / (size + 2);
    const Doubles curve =
        polynomial(q - 0.5, -0.9691939849062, 1.940838044344, 0.2732044425741, -0.5412409319881,
                   -0.2276841297075, 0.4069569665247, 0.1579573781059, -0.4217336682164,
                   -0.01765658475815, 0.3735931917577, -0.1967745404255);
    size = q * fine_exp2(curve - size * size * log2_e);
  }
  const Floats tail = wide.narrowed();
  return x < 0 ? 2 - tail : tail;
}

// (1 + erf(x / √2)) / 2, at half the cost. As in that formula, the error is absolute, under 2e-7,
// and the far tail is zero, which keeps subnormal numbers out of the layers that follow.
inline Floats normal_cdf(Floats x) {
  const Floats size = abs(x);
  const Floats log_tail = polynomial(size, -1, -1.1511147, -0.45910683, -0.05284145, 0.007593013,
                                     -0.0005519758, -1.4716875e-05, 4.0748832e-06);
  const Exponent n(log_tail);
  const Floats fraction = polynomial(log_tail - n.whole(), 1, 0.693147, 0.24022245, 0.05550708,
                                     0.009671361, 0.0013270897);
  const Floats tail = size > 5.5F ? Floats{} : fraction * n.power();
  return x > 0 ? 1 - tail : tail;
}

// erfinv(x) / x is a smooth function of w = -log(1 - x²) near zero, and of √w in the tails.
[[gnu::noinline]] inline Floats erfinv(Floats x) {
  const Floats w = -log((1 - x) * (1 + x));
  const Floats inner = polynomial(w, 0.88622683, 0.23201713, 0.011528713, -0.0022890635,
                                  -0.00017787746, 7.546427e-05, -6.8802556e-06, 1.8108966e-07);
  const Floats outer =
      polynomial(sqrt(w) - 3, 2.8329768, 1.0016749, 0.009445457, -0.0076361424, 0.0056827487,
                 -0.0036008172, 0.0014997285, -5.7468947e-05, -0.00032335267, 0.000121861274);
  return x * (w < 4 ? inner : outer);
}

inline Doubles erf(Doubles x) {
  return lane_by_lane(x, [](double a) { return __builtin_erf(a); });
}
inline Doubles erfc(Doubles x) {
  return lane_by_lane(x, [](double a) { return __builtin_erfc(a); });
}
inline Doubles normal_cdf(Doubles x) { return 0.5 * erfc(x * -0.7071067811865476); }

// Halley's method, from a guess that is good to a few percent.
inline Doubles erfinv(Doubles x) {
  return lane_by_lane(x, [](double value) {
    const double size = __builtin_fabs(value);
    if (size == 1) return value * infinity;
    const double w = -__builtin_log1p(size) - __builtin_log1p(-size);
    double root = size < 0.5 ? size * (0.886 + 0.232 * w)
                             : __builtin_sqrt(w - 0.5 * __builtin_log1p(0.5 * w));
    for (int step = 0; step < 4; ++step) {
      const double miss = size < 0.5 ? __builtin_erf(root) - size : 1 - size - __builtin_erfc(root);
      const double newton = miss * 0.886226925452758 * __builtin_exp(root * root);
      root -= newton / (1 + root * newton);
    }
    return __builtin_copysign(root, value);
  });
}

template <FloatVector V>
inline V lgamma(V x) {
  return lane_by_lane(x, [](double a) {
    int sign = 0;
    return lgamma_r(a, &sign);
  });
}

// The polygamma function of positive x: a recurrence raises x until the asymptotic series is exact.
inline double positive_polygamma(double order, double x) {
  constexpr double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                  5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  double sum = 0;
  const auto steps = static_cast<int>(__builtin_fmax(0, 13 + order - x));
  for (int step = 0; step < steps; ++step) {
    sum += order == 0 ? 1 / (x + step) : __builtin_pow(x + step, -order - 1);
  }
  x += steps;
  const double power = __builtin_pow(x, -order);
  sum += (order == 0 ? -__builtin_log(x) : power / order) + power / (2 * x);
  double term = power * (order + 1) / (2 * x * x);
  for (int k = 2; const double number : bernoulli) {
    sum += number * term;
    term *= (order + k) * (order + k + 1) / ((k + 1) * (k + 2) * x * x);
    k += 2;
  }
  return sum * __builtin_tgamma(order + 1) * (__builtin_fmod(order, 2) == 0 ? -1 : 1);
}

// The factorial of a higher order overflows float64.
inline constexpr int max_polygamma_order = 170;

// The same for any x, by reflection: ψ(x) = ψ(1 - x) - π cot(πx), differentiated `order` times.
inline double scalar_polygamma(double order, double x) {
  constexpr double pi = 3.141592653589793;
  if (x != x || !(order >= 0 && order <= max_polygamma_order)) return not_a_number;
  if (x > 0) return positive_polygamma(order, x);
  const double sign = __builtin_fmod(order, 2) == 0 ? 1 : -1;
  const double fraction = x - __builtin_rint(x);
  if (fraction == 0) return order > 0 ? -sign * infinity : x == 0 ? -1 / x : not_a_number;
  // Each derivative of the cotangent is a polynomial in the cotangent, since cot' = -1 - cot².
  double coefficients[max_polygamma_order + 3] = {0, 1};
  const int degree = static_cast<int>(order) + 1;
  for (int done = 1; done < degree; ++done) {
    double below = 0;
    for (int k = 0; k <= done + 1; ++k) {
      const double own = coefficients[k];
      coefficients[k] = -pi * ((k + 1) * coefficients[k + 1] + (k - 1) * below);
      below = own;
    }
  }
  const double cotangent = __builtin_fabs(fraction) == 0.5 ? 0 : 1 / __builtin_tan(pi * fraction);
  double derivative = 0;
  for (int k = degree; k >= 0; --k) derivative = derivative * cotangent + coefficients[k];
  return sign * positive_polygamma(order, 1 - x) - pi * derivative;
}

// The order is the same in every lane. Orders 0 and 1 of positive x, which the gradients of
// distributions need, take the steps of `positive_polygamma` on whole vectors.
template <FloatVector V>
[[gnu::noinline]] V polygamma(V order, V x) {
  if (order[0] != 0 && order[0] != 1) return lane_by_lane(order, x, scalar_polygamma);
  const bool is_digamma = order[0] == 0;
  constexpr int steps = sizeof(Element<V>) == 4 ? 5 : 12;
  const V raised = x + constant<V>(steps);
  const V r = 1 / raised;
  const V square = r * r;
  V sum = is_digamma ? log(raised) - r / 2 -
                           square * polynomial(square, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240,
                                               1.0 / 132, -691.0 / 32760, 1.0 / 12)
                     : r + square / 2 +
                           r * square *
                               polynomial(square, 1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66,
                                          -691.0 / 2730, 7.0 / 6);
  for (int step = steps - 1; step >= 0; --step) {
    const V term = 1 / (x + constant<V>(step));
    sum += is_digamma ? -term : term * term;
  }
#pragma GCC unroll 1
  for (int lane = 0; lane < lanes<Element<V>>; ++lane) {
    if (!(x[lane] > 0)) sum[lane] = scalar_polygamma(order[0], x[lane]);
  }
  return sum;
}

}  // namespace
}  // namespace glass::simd
