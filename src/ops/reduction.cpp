// Shape rules of reductions.
#include "generated/reduction.h"

#include "generated/views.h"
#include "ops/reduction.h"

namespace glass::shape {

TensorSpec sum(const Tensor& input, std::optional<IntList> dim, bool keepdim) {
  const uint64_t reduced = dim && !dim->empty() ? wrap_dims(*dim, input.dim()) : ~uint64_t{0};
  Dims sizes;
  for (int64_t d = 0; d < input.dim(); ++d) {
    if ((reduced >> d & 1) == 0) sizes.push_back(input.sizes()[d]);
    else if (keepdim) sizes.push_back(1);
  }
  return {sizes, is_floating(input.dtype()) ? input.dtype() : DType::Int64};
}

}  // namespace glass::shape

namespace glass::gradient {

Tensor sum(const Tensor& grad, IntList sizes, std::optional<IntList> dim) {
  return ops::expand(ops::reshape(grad, shape::sum(Tensor::empty(sizes, grad.dtype(), Device::Meta), dim, true).sizes), sizes);
}

}  // namespace glass::gradient
