// The elementary functions that have a complex kernel, and their derivatives.
#pragma once

#include "core/tensor.h"

namespace glass {

enum class ComplexFunction : uint8_t {
  Sqrt,
  Exp,
  Expm1,
  Log,
  Log1p,
  Sin,
  Cos,
  Tan,
  Sinh,
  Cosh,
  Tanh,
  Asin,
  Acos,
  Atan,
  Asinh,
  Acosh,
  Atanh,
};

namespace gradient {

Tensor complex_derivative(const Tensor& input, const Tensor& result, int64_t function);

}  // namespace gradient
}  // namespace glass
