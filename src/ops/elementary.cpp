// The checks and composites of ops/elementary.yaml.
#include "generated/elementary.h"

#include "generated/copy.h"

namespace glass {

namespace shape {

void pow(const Tensor& input, Scalar exponent) {
  if (!is_integer_or_bool(input.dtype()) || exponent.is_floating()) return;
  check(exponent.to<int64_t>() >= 0,
        "Integers to negative integer powers are not allowed, but the input is {} and the "
        "exponent is {}; convert the input to a floating dtype",
        input.dtype(), exponent);
}

}  // namespace shape

namespace composite {
namespace {

DType widest_dtype(Operand a, Operand b) {
  const auto holds_complex = [](Operand operand) {
    return operand.is_tensor() ? is_complex(operand.tensor().dtype())
                               : operand.scalar().is_complex();
  };
  return holds_complex(a) || holds_complex(b) ? DType::Complex128 : DType::Float64;
}

}  // namespace

// This form alone gives a contiguous result whatever the strides of its operand, as PyTorch's does.
Tensor pow(Scalar input, const Tensor& exponent) {
  return ops::_pow_of_number(input, ops::contiguous(exponent));
}

Tensor square(const Tensor& input) { return ops::pow(input, 2); }

Tensor square_in_place(const Tensor& input) { return ops::pow_(input, 2); }

Tensor float_power(Operand input, Operand exponent) {
  check(input.is_tensor() || exponent.is_tensor(), ErrorKind::Type,
        "the base or the exponent must be a tensor, but both are numbers");
  const DType dtype = widest_dtype(input, exponent);
  const auto widened = [&](Operand operand) { return ops::to(operand.tensor(), dtype); };
  if (!input.is_tensor()) return ops::pow(input.scalar(), widened(exponent));
  if (!exponent.is_tensor()) return ops::pow(widened(input), exponent.scalar());
  return ops::pow(widened(input), widened(exponent));
}

Tensor float_power_in_place(const Tensor& input, Operand exponent) {
  const DType dtype = widest_dtype(input, exponent);
  check(input.dtype() == dtype, "the result is {}, so the tensor cannot be {}", dtype,
        input.dtype());
  return exponent.is_tensor() ? ops::pow_(input, ops::to(exponent.tensor(), dtype))
                              : ops::pow_(input, exponent.scalar());
}

}  // namespace composite
}  // namespace glass
