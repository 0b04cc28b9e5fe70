// The shape rules and derivatives of ops/complex_functions.yaml.
#include "ops/complex_functions.h"

#include "generated/complex_functions.h"
#include "generated/elementary.h"
#include "ops/operators.h"

namespace glass {

namespace shape {

TensorSpec complex_function(const Tensor& input, int64_t function) {
  check(is_complex(input.dtype()), "the tensor must be complex, but is {}", input.dtype());
  check(function >= 0 && function <= static_cast<int64_t>(ComplexFunction::Atanh),
        "there is no function number {}", function);
  return TensorSpec::like(input);
}

TensorSpec complex_pair(const Tensor& input, const Tensor& other) {
  check(is_complex(input.dtype()) && other.dtype() == input.dtype(),
        "the tensors must have one complex dtype, but are {} and {}", input.dtype(), other.dtype());
  const Dims sizes = broadcast_sizes(input.sizes(), other.sizes());
  if (sizes == input.sizes()) return TensorSpec::like(input);
  return sizes == other.sizes() ? TensorSpec::like(other) : TensorSpec(sizes, input.dtype());
}

}  // namespace shape

namespace gradient {

Tensor complex_derivative(const Tensor& input, const Tensor& result, int64_t function) {
  const Tensor& z = input;
  switch (static_cast<ComplexFunction>(function)) {
    using enum ComplexFunction;
    case Sqrt:
      return 0.5 / result;
    case Exp:
      return result;
    case Expm1:
      return result + 1;
    case Log:
      return 1 / z;
    case Log1p:
      return 1 / (z + 1);
    case Sin:
      return ops::cos(z);
    case Cos:
      return -ops::sin(z);
    case Tan:
      return 1 + result * result;
    case Sinh:
      return ops::cosh(z);
    case Cosh:
      return ops::sinh(z);
    case Tanh:
      return 1 - result * result;
    case Asin:
      return ops::rsqrt(1 - z * z);
    case Acos:
      return -ops::rsqrt(1 - z * z);
    case Atan:
      return 1 / (1 + z * z);
    case Asinh:
      return ops::rsqrt(1 + z * z);
    case Acosh:  // one root of z * z - 1 would take the wrong branch on the left half-plane
      return ops::rsqrt(z + 1) * ops::rsqrt(z - 1);
    case Atanh:
      return 1 / (1 - z * z);
  }
  return {};
}

}  // namespace gradient
}  // namespace glass
