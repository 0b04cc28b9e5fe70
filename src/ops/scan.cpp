// Shape rules and gradients of running totals.
#include "ops/scan.h"

#include "generated/copy.h"
#include "generated/elementary.h"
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

TensorSpec logcumsumexp(const Tensor& input, int64_t dim) {
  if (!is_floating(input.dtype())) fail_unsupported(input.dtype());
  return scan(input, dim, {});
}

std::array<TensorSpec, 2> running_extreme(const Tensor& input, int64_t dim) {
  const TensorSpec totals = scan(input, dim, {});
  if (is_wide_unsigned(input.dtype())) fail_unsupported(input.dtype());
  return {TensorSpec(totals.sizes, input.dtype()), TensorSpec(totals.sizes, DType::Int64)};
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

// Element i has the share exp(input[i] - result[j]) in each later total j. That is its share in its
// own total, times the share of each total in the next, and none of these exceeds 1.
Tensor logcumsumexp(const Tensor& grad, const Tensor& input, const Tensor& result, int64_t dim) {
  const Tensor totals = ops::to(result, compute_dtype(result.dtype()));
  const Tensor links = ops::exp(shifted(totals, dim, -__builtin_inf()) - totals);
  return ops::exp(input - totals) * ops::_recurrence(ops::to(grad, totals), links, dim, true);
}

// A link carries the result on one side of it to the gradient on the other.
Tensor recurrence_links(const Tensor& grad, const Tensor& links, const Tensor& result, int64_t dim,
                        bool reverse) {
  const Tensor carried = ops::_recurrence(grad, links, dim, !reverse);
  return reverse ? shifted(carried, dim, 0) * result : carried * shifted(result, dim, 0);
}

}  // namespace gradient
}  // namespace glass
