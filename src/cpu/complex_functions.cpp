// Products, quotients and elementary functions of complex numbers. All but the product are the C
// library's, in double precision, which takes care of branch cuts, infinities and overflow.
#include "ops/complex_functions.h"

#include <complex>

#include "cpu/strided_loop.h"
#include "generated/complex_functions.h"

namespace glass::cpu {
namespace {

using Complex = std::complex<double>;

// An element costs as much as some tens of simple ones.
constexpr int64_t costly_grain = elements_per_grain / 32;

Complex expm1(Complex z) {
  const double half_sine = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
          z.imag() == 0 ? z.imag() : std::exp(z.real()) * std::sin(z.imag())};
}

Complex log1p(Complex z) {
  if (!(std::abs(z) < 0.5)) return std::log(1.0 + z);
  return {std::log1p(z.real() * (2 + z.real()) + z.imag() * z.imag()) / 2, std::arg(1.0 + z)};
}

Complex evaluate(ComplexFunction function, Complex z) {
  switch (function) {
    using enum ComplexFunction;
    case Sqrt:
      return std::sqrt(z);
    case Exp:
      return std::exp(z);
    case Expm1:
      return expm1(z);
    case Log:
      return std::log(z);
    case Log1p:
      return log1p(z);
    case Sin:
      return std::sin(z);
    case Cos:
      return std::cos(z);
    case Tan:
      return std::tan(z);
    case Sinh:
      return std::sinh(z);
    case Cosh:
      return std::cosh(z);
    case Tanh:
      return std::tanh(z);
    case Asin:
      return std::asin(z);
    case Acos:
      return std::acos(z);
    case Atan:
      return std::atan(z);
    case Asinh:
      return std::asinh(z);
    case Acosh:
      return std::acosh(z);
    case Atanh:
      return std::atanh(z);
  }
  return z;
}

// Sets each element of the result to `formula(a, b)`.
template <class Formula>
void combine(const Tensor& result, const Tensor& a, const Tensor& b, int64_t grain,
             const Formula& formula) {
  visit_float(real_dtype(result.dtype()), [&]<class T>() {
    using Element = std::complex<T>;
    const auto inner = [&](char* const* data, const int64_t* steps, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const auto at = [&](int k) { return reinterpret_cast<Element*>(data[k] + i * steps[k]); };
        *at(0) = Element(formula(*at(1), *at(2)));
      }
    };
    StridedLoop(result.sizes(), {result, a, b}).run(inner, grain);
  });
}

}  // namespace

void complex_function(const Tensor& result, const Tensor& input, int64_t function) {
  combine(result, input, input, costly_grain, [&](Complex z, Complex /*the same*/) {
    return evaluate(static_cast<ComplexFunction>(function), z);
  });
}

// Spelt out, since the operator spends most of its time looking for infinities.
void complex_mul(const Tensor& result, const Tensor& input, const Tensor& other) {
  combine(result, input, other, elements_per_grain / 4, [](auto a, auto b) {
    return decltype(a)(a.real() * b.real() - a.imag() * b.imag(),
                       a.real() * b.imag() + a.imag() * b.real());
  });
}

void complex_div(const Tensor& result, const Tensor& input, const Tensor& other) {
  combine(result, input, other, costly_grain, [](Complex a, Complex b) { return a / b; });
}

// The logarithm of zero would make NaN of a power that is plainly 0 or 1.
void complex_pow(const Tensor& result, const Tensor& input, const Tensor& exponent) {
  combine(result, input, exponent, costly_grain, [](Complex z, Complex w) {
    if (w == 0.0) return Complex(1);
    return z == 0.0 && w.real() > 0 ? Complex(0) : std::exp(w * std::log(z));
  });
}

}  // namespace glass::cpu
