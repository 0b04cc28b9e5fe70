// Orthogonal polynomials, by their three-term recurrences.
#include "generated/polynomials.h"

#include <cmath>

#include "cpu/scalar_function.h"

namespace glass::cpu {
namespace {

// A recurrence takes a step for each degree, and cannot be interrupted.
constexpr double most_steps = 1e8;

// The polynomial of a whole `degree`, where that of degree 0 is 1, that of degree 1 is `first`, and
// `next(k, current, previous)` gives that of degree k + 1.
template <class Next>
double recur(double degree, double first, const Next& next) {
  if (!(degree > 0 && std::isfinite(degree))) return degree == 0 ? 1 : 0;
  double previous = 1;
  double current = first;
  for (int64_t step = 1; static_cast<double>(step) < degree && !std::isnan(current); ++step) {
    const auto k = static_cast<double>(step);
    check(k < most_steps, "the degree {} is too high to compute", degree);
    previous = std::exchange(current, next(k, current, previous));
  }
  return current;
}

// The four kinds share their recurrence, and differ in the polynomial of degree 1.
double chebyshev(double x, double n, double first) {
  constexpr double most_cheap_steps = 32;
  const double degree = std::trunc(n);
  if (degree > most_cheap_steps && std::isfinite(degree) && std::abs(x) <= 1) {
    // Every solution of the recurrence is T + (first - x) U, with U of one degree less.
    const double sign = x < 0 && std::fmod(degree, 2) == 1 ? -1 : 1;
    const double angle = std::acos(std::abs(x));
    const double ratio = angle == 0 ? degree : std::sin(degree * angle) / std::sin(angle);
    return sign * (std::cos(degree * angle) + (x < 0 ? x - first : first - x) * ratio);
  }
  return recur(degree, first, [&](double /*k*/, double current, double previous) {
    return 2 * x * current - previous;
  });
}

double first_kind(double x, double n) { return chebyshev(x, n, x); }
double second_kind(double x, double n) { return chebyshev(x, n, 2 * x); }
double third_kind(double x, double n) { return chebyshev(x, n, 2 * x - 1); }
double fourth_kind(double x, double n) { return chebyshev(x, n, 2 * x + 1); }

void evaluate_shifted(const Tensor& result, Operand x, Operand n, double (*kind)(double, double)) {
  evaluate(result, x, n, [&](double at, double degree) { return kind(2 * at - 1, degree); });
}

void evaluate_hermite(const Tensor& result, Operand x, Operand n, double scale) {
  evaluate(result, x, n, [&](double at, double degree) {
    return recur(std::trunc(degree), scale * at, [&](double k, double current, double previous) {
      return scale * (at * current - k * previous);
    });
  });
}

}  // namespace

void chebyshev_t(const Tensor& result, Operand x, Operand n) {
  evaluate(result, x, n, &first_kind);
}

void chebyshev_u(const Tensor& result, Operand x, Operand n) {
  evaluate(result, x, n, &second_kind);
}

void chebyshev_v(const Tensor& result, Operand x, Operand n) {
  evaluate(result, x, n, &third_kind);
}

void chebyshev_w(const Tensor& result, Operand x, Operand n) {
  evaluate(result, x, n, &fourth_kind);
}

void shifted_chebyshev_t(const Tensor& result, Operand x, Operand n) {
  evaluate_shifted(result, x, n, &first_kind);
}

void shifted_chebyshev_u(const Tensor& result, Operand x, Operand n) {
  evaluate_shifted(result, x, n, &second_kind);
}

void shifted_chebyshev_v(const Tensor& result, Operand x, Operand n) {
  evaluate_shifted(result, x, n, &third_kind);
}

void shifted_chebyshev_w(const Tensor& result, Operand x, Operand n) {
  evaluate_shifted(result, x, n, &fourth_kind);
}

void hermite_h(const Tensor& result, Operand x, Operand n) { evaluate_hermite(result, x, n, 2); }

void hermite_he(const Tensor& result, Operand x, Operand n) { evaluate_hermite(result, x, n, 1); }

void laguerre_l(const Tensor& result, Operand x, Operand n) {
  evaluate(result, x, n, [](double at, double degree) {
    return recur(std::trunc(degree), 1 - at, [&](double k, double current, double previous) {
      return ((2 * k + 1 - at) * current - k * previous) / (k + 1);
    });
  });
}

void legendre_p(const Tensor& result, Operand x, Operand n) {
  evaluate(result, x, n, [](double at, double degree) {
    return recur(std::trunc(degree), at, [&](double k, double current, double previous) {
      return ((2 * k + 1) * at * current - k * previous) / (k + 1);
    });
  });
}

}  // namespace glass::cpu
