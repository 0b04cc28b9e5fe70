// Shape rules, composites and gradients of the ops that work under a mask.
#include "ops/masking.h"

#include "generated/masking.h"
#include "generated/padding.h"
#include "generated/views.h"
#include "ops/indexing.h"

namespace glass {

Tensor composite::argwhere(const Tensor& input) { return ops::nonzero(input); }

Tensors composite::where(const Tensor& condition) {
  return ops::unbind(ops::nonzero(condition.dim() > 0 ? condition : ops::unsqueeze(condition, 0)),
                     1);
}

TensorSpec shape::masked_scatter(const Tensor& input, const Tensor& mask, const Tensor& source) {
  check_is_bool(mask);
  check_same_dtype(input, source);
  return {broadcast_sizes(input.sizes(), mask.sizes()), input.dtype()};
}

Tensor gradient::masked_source(const Tensor& grad, const Tensor& mask, IntList source_sizes) {
  const Tensor used = ops::masked_select(grad, mask);
  const int64_t unused = element_count(source_sizes) - used.numel();
  return ops::view(unused > 0 ? ops::constant_pad_nd(used, {0, unused}) : used, source_sizes);
}

}  // namespace glass
