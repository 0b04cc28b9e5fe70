// The checks and composites of ops/arithmetic.yaml.
#include "generated/arithmetic.h"

#include "generated/rounding.h"

namespace glass {

namespace shape {

void neg(const Tensor& input) {
  check(input.dtype() != DType::Bool, "a bool tensor has no sign; invert a mask with `~`");
}

void addcdiv(const Tensor& /*input*/, const Tensor& tensor1, const Tensor& tensor2,
             Scalar /*value*/) {
  check(is_floating(tensor1.dtype()) || is_floating(tensor2.dtype()),
        "it cannot divide {} by {}; convert one of them to a floating dtype", tensor1.dtype(),
        tensor2.dtype());
}

void lerp(const Tensor& input, const Tensor& end, Scalar /*weight*/) {
  check(end.dtype() == input.dtype(), "expected dtype {} for `end` but got {}", input.dtype(),
        end.dtype());
}

void lerp(const Tensor& input, const Tensor& end, const Tensor& weight) {
  lerp(input, end, Scalar());
  check(weight.dim() == 0 || weight.dtype() == input.dtype(),
        "expected dtype {} for `weight` but got {}", input.dtype(), weight.dtype());
}

}  // namespace shape

namespace composite {

Tensor div(Operand input, Operand other, std::optional<std::string_view> rounding_mode) {
  if (!rounding_mode) return ops::div(input, other);
  if (*rounding_mode == "floor") return ops::_div_floor(input, other);
  check(*rounding_mode == "trunc", "rounding_mode must be None, 'trunc' or 'floor', but is '{}'",
        *rounding_mode);
  return ops::_div_trunc(input, other);
}

Tensor positive(const Tensor& input) {
  check(input.dtype() != DType::Bool, "a bool tensor has no sign");
  return input;
}

Tensor addcmul(const Tensor& input, Scalar value, const Tensor& tensor1, const Tensor& tensor2) {
  return ops::addcmul(input, tensor1, tensor2, value);
}

Tensor addcdiv(const Tensor& input, Scalar value, const Tensor& tensor1, const Tensor& tensor2) {
  return ops::addcdiv(input, tensor1, tensor2, value);
}

}  // namespace composite
}  // namespace glass
