// The checks and shape rules of ops/rounding.yaml.
#include "generated/rounding.h"

#include "core/promotion.h"

namespace glass {

namespace shape {

// The half types compute in float32, whose next number is not theirs.
void nextafter(const Tensor& input, const Tensor& other) {
  Promotion promotion;
  promotion.add(input);
  promotion.add(other);
  if (is_half(promotion.result())) fail_unsupported(promotion.result());
}

std::array<TensorSpec, 2> frexp(const Tensor& input) {
  check(is_floating(input.dtype()), "the tensor must be floating, but is {}", input.dtype());
  return {TensorSpec::like(input), TensorSpec::like(input, DType::Int32)};
}

}  // namespace shape

}  // namespace glass
