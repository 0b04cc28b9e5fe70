// The Hurwitz zeta function, which SciPy does not export to C.
#include <cmath>
#include <limits>

#include "cpu/scalar_function.h"
#include "generated/probability.h"

namespace glass::cpu {
namespace {

// Adds terms until they vanish, or until the Euler-Maclaurin formula gives the rest exactly.
double zeta_of_positive(double power, double start) {
  constexpr double bernoulli[] = {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,    5.0 / 66,
                                  -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798};
  if (std::isinf(start)) return 0;
  double sum = 0;
  double term = std::pow(start, -power);
  while (start < 8 + power) {
    sum += term;
    if (term <= sum * 1e-18) return sum;
    start += 1;
    term = std::pow(start, -power);
  }
  sum += std::pow(start, 1 - power) / (power - 1) + term / 2;
  term *= power / (2 * start);
  for (int k = 2; const double number : bernoulli) {
    sum += number * term;
    term *= (power + k - 1) / start * (power + k) / start / ((k + 1) * (k + 2));
    k += 2;
  }
  return sum;
}

double hurwitz_zeta(double power, double start) {
  using Limits = std::numeric_limits<double>;
  if (power == 1) return Limits::infinity();
  if (power < 1) return Limits::quiet_NaN();
  if (start <= 0 && start == std::floor(start)) return Limits::infinity();
  if (std::isnan(power) || std::isnan(start)) return Limits::quiet_NaN();
  if (start > 0) return zeta_of_positive(power, start);
  if (power != std::floor(power)) return Limits::quiet_NaN();
  // The terms with a negative base are, up to their sign, a stretch of another such sum.
  const double below =
      zeta_of_positive(power, std::ceil(start) - start) - zeta_of_positive(power, 1 - start);
  return zeta_of_positive(power, start - std::floor(start)) +
         (std::fmod(power, 2) == 1 ? -below : below);
}

}  // namespace

void zeta(const Tensor& result, Operand input, Operand other) {
  evaluate(result, input, other, &hurwitz_zeta);
}

}  // namespace glass::cpu
