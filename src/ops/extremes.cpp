// Shape rules, composites and gradients of the largest and smallest elements.
#include "ops/extremes.h"

#include "core/modes.h"
#include "generated/comparison.h"
#include "generated/extremes.h"
#include "generated/factories.h"
#include "generated/reduction.h"
#include "generated/scatter.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {
namespace shape {

TensorSpec extreme(const Tensor& input) { return extreme(input, {}, false); }

TensorSpec extreme(const Tensor& input, DimList dim, bool keepdim) {
  if (is_wide_unsigned(input.dtype())) fail_unsupported(input.dtype());
  if (input.numel() == 0) {
    check(dim && !dim->empty(), "a tensor of shape {} has no elements to choose from",
          input.sizes());
    check(reduced_count(input.sizes(), dim) > 0, ErrorKind::Index,
          "shape {} has no elements to choose from in dimensions {}", input.sizes(), *dim);
  }
  return {reduced_sizes(input.sizes(), dim, keepdim), input.dtype()};
}

std::array<TensorSpec, 2> extreme_along(const Tensor& input, int64_t dim, bool keepdim) {
  const TensorSpec values = extreme(input, IntList{dim}, keepdim);
  return {values, TensorSpec(values.sizes, DType::Int64)};
}

}  // namespace shape

namespace composite {
namespace {

using Search = std::array<Tensor, 2> (*)(const Tensor& input, int64_t dim, bool keepdim);

Tensor position_of(Search search, const Tensor& input, std::optional<int64_t> dim, bool keepdim) {
  check(input.dtype() != DType::Bool, "bool input is not supported; convert it to a number first");
  const GradMode no_grad(false);
  if (dim) return search(input, *dim, keepdim)[1];
  const Tensor position = search(ops::reshape(input, {-1}), 0, false)[1];
  return keepdim ? ops::view(position, Dims(input.dim(), 1)) : position;
}

}  // namespace

std::array<Tensor, 2> aminmax(const Tensor& input, std::optional<int64_t> dim, bool keepdim) {
  const DimList dims = dim ? DimList(IntList(&*dim, 1)) : DimList();
  return {ops::amin(input, dims, keepdim), ops::amax(input, dims, keepdim)};
}

Tensor max(const Tensor& input, const Tensor& other) { return ops::maximum(input, other); }

Tensor min(const Tensor& input, const Tensor& other) { return ops::minimum(input, other); }

Tensor argmax(const Tensor& input, std::optional<int64_t> dim, bool keepdim) {
  return position_of(ops::max, input, dim, keepdim);
}

Tensor argmin(const Tensor& input, std::optional<int64_t> dim, bool keepdim) {
  return position_of(ops::min, input, dim, keepdim);
}

}  // namespace composite

namespace gradient {

Tensor among_ties(const Tensor& grad, const Tensor& input, const Tensor& result, DimList dims,
                  bool keepdim) {
  const Tensor tied = ops::eq(input, with_kept_dims(result, input.sizes(), dims, keepdim));
  return with_kept_dims(grad, input.sizes(), dims, keepdim) / ops::sum(tied, dims, true) * tied;
}

Tensor among_ties(const Tensor& grad, const Tensor& input, const Tensor& result) {
  const Tensor tied =
      ops::where(ops::ne(result, result), ops::ne(input, input), ops::eq(input, result));
  return ops::where(tied, grad / ops::sum(tied), 0);
}

Tensor to_chosen(const Tensor& grad, IntList sizes, int64_t dim, const Tensor& indices,
                 bool keepdim) {
  if (sizes.empty()) return grad;
  return ops::scatter_(ops::new_zeros(grad, sizes), dim,
                       with_kept_dims(indices, sizes, IntList{dim}, keepdim),
                       with_kept_dims(grad, sizes, IntList{dim}, keepdim));
}

}  // namespace gradient
}  // namespace glass
