// The checks of ops/rounding.yaml.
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

}  // namespace shape

}  // namespace glass
