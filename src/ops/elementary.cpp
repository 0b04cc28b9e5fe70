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

// This form alone gives a contiguous result whatever the strides of its operand, as PyTorch's does.
Tensor pow(Scalar input, const Tensor& exponent) {
  return ops::_pow_of_number(input, ops::contiguous(exponent));
}

Tensor square(const Tensor& input) { return ops::pow(input, 2); }

Tensor square_in_place(const Tensor& input) { return ops::pow_(input, 2); }

Tensor float_power(Operand input, Operand exponent) {
  check(input.is_tensor() || exponent.is_tensor(), ErrorKind::Type,
        "the base or the exponent must be a tensor, but both are numbers");
  const auto widened = [](Operand operand) { return ops::to(operand.tensor(), DType::Float64); };
  if (!input.is_tensor()) return ops::pow(input.scalar(), widened(exponent));
  if (!exponent.is_tensor()) return ops::pow(widened(input), exponent.scalar());
  return ops::pow(widened(input), widened(exponent));
}

}  // namespace composite
}  // namespace glass
