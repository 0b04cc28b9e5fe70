// Shape rules and composites of ordering.
#include "generated/sorting.h"

#include "core/modes.h"
#include "generated/extremes.h"
#include "ops/reduction.h"

namespace glass {
namespace shape {
namespace {

void check_is_number(DType dtype) {
  if (dtype == DType::Bool || is_wide_unsigned(dtype)) fail_unsupported(dtype);
}

}  // namespace

std::array<TensorSpec, 2> sort(const Tensor& input, int64_t dim, bool /*descending*/) {
  wrap_dim(dim, input.dim());
  if (input.dtype() == DType::UInt64) fail_unsupported(input.dtype());
  return {TensorSpec::like(input), TensorSpec::like(input, DType::Int64)};
}

std::array<TensorSpec, 2> sort(const Tensor& input, std::optional<bool> /*stable*/, int64_t dim,
                               bool descending) {
  return sort(input, dim, descending);
}

std::array<TensorSpec, 2> topk(const Tensor& input, int64_t k, int64_t dim, bool /*largest*/,
                               bool /*sorted*/) {
  const int64_t length = line_length(input.sizes(), dim);
  check(k >= 0 && k <= length, "selected index k out of range: asked for {} of {} elements", k,
        length);
  check_is_number(input.dtype());
  Dims sizes(input.sizes());
  if (!sizes.empty()) sizes[wrap_dim(dim, input.dim())] = k;
  return {TensorSpec(sizes, input.dtype()), TensorSpec(sizes, DType::Int64)};
}

std::array<TensorSpec, 2> kthvalue(const Tensor& input, int64_t k, int64_t dim, bool keepdim) {
  const std::array<TensorSpec, 2> results = median_along(input, dim, keepdim);
  const int64_t length = line_length(input.sizes(), dim);
  check(k >= 1 && k <= length, "k must be from 1 to the dimension's size {}, not {}", length, k);
  return results;
}

TensorSpec median(const Tensor& input) {
  check_is_number(input.dtype());
  return {{}, input.dtype()};
}

std::array<TensorSpec, 2> median_along(const Tensor& input, int64_t dim, bool keepdim) {
  check_is_number(input.dtype());
  return extreme_along(input, dim, keepdim);
}

std::array<TensorSpec, 2> mode(const Tensor& input, int64_t dim, bool keepdim) {
  return extreme_along(input, dim, keepdim);
}

}  // namespace shape

namespace composite {

Tensor argsort(const Tensor& input, int64_t dim, bool descending, bool stable) {
  const GradMode no_grad(false);
  return ops::sort(input, std::optional(stable), dim, descending)[1];
}

Tensor msort(const Tensor& input) { return ops::sort(input, 0)[0]; }

}  // namespace composite
}  // namespace glass
