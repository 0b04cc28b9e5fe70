// The derivatives of gamma and beta draws in their concentrations.
//
// Note [Differentiating a draw]
// A draw x is the quantile of some uniform number, so F(x, a) stays fixed as the parameter a moves,
// and dx/da = -(dF/da) / density (Figurnov, Mohamed and Mnih, 2018). For both distributions F is
// the density times a series or a continued fraction, so the density cancels, and what is left is
// differentiated term by term. Huge concentrations would need many terms, and use a limit instead.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "cpu/random.h"
#include "generated/sampling.h"
#include "generated/special.h"
#include "ops/operators.h"

namespace glass::cpu {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr int most_terms = 5000;

// A number, with its derivative in the parameter.
struct Dual {
  double value;
  double slope = 0;

  Dual operator+(Dual other) const { return {value + other.value, slope + other.slope}; }
  Dual operator+(double other) const { return {value + other, slope}; }
  Dual operator*(Dual other) const {
    return {value * other.value, slope * other.value + value * other.slope};
  }
  Dual operator*(double other) const { return {value * other, slope * other}; }
  Dual inverse() const {
    const double reciprocal = 1 / value;
    return {reciprocal, -slope * reciprocal * reciprocal};
  }
};

struct Level {
  Dual above;
  Dual below;
};

// 1 / (first + above(1) / (below(1) + above(2) / (below(2) + ...))), as the sum of the differences
// between its convergents (Steed's method).
template <class Levels>
Dual continued_fraction(Dual first, double tolerance, Levels level_at) {
  Dual ratio = first.inverse();
  Dual change = ratio;
  Dual sum = ratio;
  for (int n = 1; n < most_terms; ++n) {
    const Level level = level_at(n);
    const Dual carried = level.above * ratio;
    ratio = (level.below + carried).inverse();
    change = change * carried * ratio * -1;
    sum = sum + change;
    if (!(std::abs(change.value) > tolerance * std::abs(sum.value) ||
          std::abs(change.slope) > tolerance * std::abs(sum.slope))) {
      break;
    }
  }
  return sum;
}

// log(1 + x) / x
double log_over_excess(double x) { return x == 0 ? 1 : std::log1p(x) / x; }

// Three terms of an expansion in 1 / a, for a draw that is `ratio` times its mean. Each follows
// from the derivative of the one before, by the equation that carries the density along as a moves.
double slope_of_large_gamma(double a, double ratio) {
  const double excess = ratio - 1;
  const double first = log_over_excess(excess);
  double second = 1.0 / 6 - excess * (1.0 / 12 - excess * (1.0 / 20 - excess / 30));
  double third = 1.0 / 60;
  if (std::abs(excess) > 0.01) {  // or else these cancel
    const double over = 1 / excess;
    const double lean = (1 - ratio * first) * over;
    second = (lean + 0.5) * over;
    third = (1.0 / 12 - ratio * ((first + 2 * lean) * over + second) * over) * over;
  }
  return ratio * (first + (second + third / a) / a);
}

// `digamma` is taken at a + 1, where it is small even if a is.
double slope_of_gamma(double a, double x, double digamma, double tolerance) {
  if (!(a > 0 && x >= 0)) return not_a_number;
  if (x == 0) return 0;
  if (a * a * a * tolerance > 1e-3 && x > a / 2) return slope_of_large_gamma(a, x / a);
  double gap = digamma - std::log(x);
  if (x > a + 4) {
    const Dual tail = continued_fraction({x + 1 - a, -1}, tolerance, [&](double n) {
      return Level{{n * (a - n), n}, {x + 2 * n + 1 - a, -1}};
    });
    return x * (tail.slope + tail.value * (1 / a - gap));
  }
  double term = x / a;
  double sum = term * gap;
  for (int n = 1; n < most_terms && term * (1 + std::abs(gap)) > tolerance * std::abs(sum); ++n) {
    const double step = 1 / (a + n);
    term *= x * step;
    gap += step;
    sum += term * gap;
  }
  return sum;
}

// The incomplete beta function over x^a (1 - x)^b / (a B(a, b)). It converges below the mean.
Dual beta_fraction(Dual a, Dual b, double x, double tolerance) {
  return continued_fraction({1}, tolerance, [&](int n) {
    const double half = std::floor(n / 2.0);
    const Dual top = n % 2 == 0 ? (b + -half) * half : (a + half) * (a + b + half) * -1;
    return Level{top * x * ((a + n) * (a + (n - 1))).inverse(), {1}};
  });
}

// dx/da over 1 - x. `digamma_gap` is digamma(a + b) - digamma(a).
double slope_of_beta(double a, double b, double x, double digamma_gap, double tolerance) {
  if (!(a > 0 && b >= 0 && x >= 0 && x <= 1)) return not_a_number;
  if (x == 0 || b == 0) return 0;
  if (x == 1) return digamma_gap / b;
  if (std::min(a, b) > 1e6) return x / a * log_over_excess(x * (a + b) / a - 1);
  const double log_slope = std::log(x) + digamma_gap;
  if (x < (a + 1) / (a + b + 2)) {
    const Dual head = beta_fraction({a, 1}, {b}, x, tolerance);
    return -x / a * (head.slope + head.value * (log_slope - 1 / a));
  }
  const Dual tail = beta_fraction({b}, {a, 1}, 1 - x, tolerance);
  return x / b * (tail.slope + tail.value * log_slope);
}

// Sets element i of `result`, counting row by row, to `slope(i, tolerance)`.
void fill_slopes(const Tensor& result, FunctionRef<double(int64_t, double)> slope) {
  const double tolerance = result.dtype() == DType::Float64 ? 1e-15 : 1e-7;
  const Tensor slopes = Tensor::empty(result.sizes(), DType::Float64);
  auto* target = slopes.data<double>();
  parallel_for(slopes.numel(), grain_for(100), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) target[i] = slope(i, tolerance);
  });
  copy_elements(result, slopes);
}

}  // namespace

void gamma_slope(const Tensor& result, const Tensor& input, const Tensor& output) {
  const Tensor a = doubles_like(result, input);
  const Tensor x = doubles_like(result, output);
  const Tensor digamma = ops::digamma(a + 1.0);
  fill_slopes(result, [&](int64_t i, double tolerance) {
    return slope_of_gamma(a.data<double>()[i], x.data<double>()[i], digamma.data<double>()[i],
                          tolerance);
  });
}

void beta_slope(const Tensor& result, const Tensor& x, const Tensor& alpha, const Tensor& total) {
  const Tensor draws = doubles_like(result, x);
  const Tensor a = doubles_like(result, alpha);
  const Tensor sum = doubles_like(result, total);
  const Tensor gaps = ops::digamma(sum) - ops::digamma(a);
  fill_slopes(result, [&](int64_t i, double tolerance) {
    const double own = a.data<double>()[i];
    return slope_of_beta(own, sum.data<double>()[i] - own, draws.data<double>()[i],
                         gaps.data<double>()[i], tolerance);
  });
}

}  // namespace glass::cpu
