// Shape rules and gradients of running totals.
#include "ops/scan.h"

#include "generated/factories.h"
#include "generated/joining.h"
#include "generated/scan.h"
#include "generated/views.h"
#include "ops/operators.h"
#include "ops/reduction.h"

namespace glass {
namespace shape {

TensorSpec scan(const Tensor& input, int64_t dim, std::optional<DType> dtype) {
  wrap_dim(dim, input.dim());
  if (dtype == DType::Bool) fail_unsupported(*dtype);
  return {input.sizes(), accumulating_dtype(input, dtype)};
}

TensorSpec recurrence(const Tensor& input, const Tensor& links, int64_t dim, bool /*reverse*/) {
  if (links.defined()) {
    check(links.sizes() == input.sizes(), "the links have shape {}, but the input has shape {}",
          links.sizes(), input.sizes());
  }
  return scan(input, dim, {});
}

}  // namespace shape

namespace gradient {

Tensor shifted(const Tensor& tensor, int64_t dim, Scalar first) {
  if (line_length(tensor.sizes(), dim) <= 1) return ops::full_like(tensor, first);
  const Tensor head = ops::full_like(ops::narrow(tensor, dim, 0, 1), first);
  return ops::cat({head, ops::narrow(tensor, dim, 0, tensor.size(dim) - 1)}, dim);
}

// A link carries the result on one side of it to the gradient on the other.
Tensor recurrence_links(const Tensor& grad, const Tensor& links, const Tensor& result, int64_t dim,
                        bool reverse) {
  const Tensor carried = ops::_recurrence(grad, links, dim, !reverse);
  return reverse ? shifted(carried, dim, 0) * result : carried * shifted(result, dim, 0);
}

}  // namespace gradient
}  // namespace glass
