// The checks and composites of ops/special.yaml.
#include "generated/special.h"

namespace glass {

namespace shape {

void polygamma(int64_t n, const Tensor& /*input*/) {
  constexpr int64_t highest = 170;  // the factorial of a higher order overflows float64
  check(n >= 0 && n <= highest, "the order must be from 0 to {}, but is {}", highest, n);
}

}  // namespace shape

namespace composite {

Tensor logit(const Tensor& input, std::optional<double> eps) {
  return ops::_logit(input, eps.value_or(-1));
}

}  // namespace composite

}  // namespace glass
