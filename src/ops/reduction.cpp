// Shape rules, composites and gradients of sums and their kin.
#include "ops/reduction.h"

#include "generated/comparison.h"
#include "generated/elementary.h"
#include "generated/extremes.h"
#include "generated/reduction.h"
#include "generated/scan.h"
#include "generated/shaping.h"
#include "generated/views.h"
#include "ops/operators.h"
#include "ops/scan.h"

namespace glass {

uint64_t reduced_dims(DimList dims, int64_t rank) {
  return dims && !dims->empty() ? wrap_dims(*dims, rank) : ~uint64_t{0};
}

Dims reduced_sizes(IntList sizes, uint64_t dims, bool keepdim) {
  Dims left;
  for (int64_t dim = 0; dim < sizes.size(); ++dim) {
    const bool reduced = ((dims >> dim) & 1) != 0;
    if (!reduced || keepdim) left.push_back(reduced ? 1 : sizes[dim]);
  }
  return left;
}

Dims reduced_sizes(IntList sizes, DimList dims, bool keepdim) {
  return reduced_sizes(sizes, reduced_dims(dims, sizes.size()), keepdim);
}

int64_t reduced_count(IntList sizes, DimList dims) {
  return element_count(reduced_sizes(sizes, ~reduced_dims(dims, sizes.size()), false));
}

int64_t line_length(IntList sizes, int64_t dim) {
  dim = wrap_dim(dim, sizes.size());
  return sizes.empty() ? 1 : sizes[dim];
}

DType accumulating_dtype(const Tensor& input, std::optional<DType> dtype) {
  const DType result = dtype.value_or(is_floating(input.dtype()) ? input.dtype() : DType::Int64);
  if (is_wide_unsigned(result)) fail_unsupported(result);
  return result;
}

namespace shape {

TensorSpec sum(const Tensor& input, std::optional<DType> dtype) {
  return {{}, accumulating_dtype(input, dtype)};
}

TensorSpec sum(const Tensor& input, DimList dim, bool keepdim, std::optional<DType> dtype) {
  return {reduced_sizes(input.sizes(), dim, keepdim), accumulating_dtype(input, dtype)};
}

TensorSpec mean(const Tensor& input, std::optional<DType> dtype) {
  return mean(input, {}, false, dtype);
}

TensorSpec mean(const Tensor& input, DimList dim, bool keepdim, std::optional<DType> dtype) {
  const DType result = dtype.value_or(input.dtype());
  check(is_floating(result), "an average needs a floating point dtype, not {}", result);
  return sum(input, dim, keepdim, result);
}

TensorSpec prod(const Tensor& input, int64_t dim, bool keepdim, std::optional<DType> dtype) {
  return sum(input, IntList{dim}, keepdim, dtype);
}

TensorSpec logsumexp(const Tensor& input, IntList dim, bool keepdim) {
  return sum(input, dim, keepdim, is_floating(input.dtype()) ? input.dtype() : default_dtype());
}

TensorSpec truth(const Tensor& input, DimList dim, bool keepdim) {
  const uint64_t dims = dim ? wrap_dims(*dim, input.dim()) : ~uint64_t{0};
  return {reduced_sizes(input.sizes(), dims, keepdim),
          input.dtype() == DType::UInt8 ? DType::UInt8 : DType::Bool};
}

TensorSpec hash_tensor(const Tensor& input, DimList dim, bool keepdim, int64_t mode) {
  check(mode == 0, "the only mode is 0, not {}", mode);
  return {extreme(input, dim, keepdim).sizes, DType::UInt64};
}

}  // namespace shape

namespace composite {

Tensor sum_to_size(const Tensor& input, IntList size) {
  check(is_expandable(size, input.sizes()), "shape {} is not expandable to the input's shape {}",
        size, input.sizes());
  if (size.empty()) return ops::sum(input);
  if (size == input.sizes()) return input;
  const int64_t lead = input.dim() - size.size();
  Dims dims;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    if (dim < lead || size[dim - lead] != input.size(dim)) dims.push_back(dim);
  }
  const Tensor total = ops::sum(input, dims, true);
  return lead == 0 ? total : ops::view(total, size);
}

Tensor nanmean(const Tensor& input, DimList dim, bool keepdim, std::optional<DType> dtype) {
  for (const DType each : {input.dtype(), dtype.value_or(input.dtype())}) {
    check(is_floating(each), "an average needs a floating point dtype, not {}", each);
  }
  return ops::nansum(input, dim, keepdim, dtype) / ops::sum(ops::eq(input, input), dim, keepdim);
}

Tensor count_nonzero(const Tensor& input, DimList dim) {
  return ops::sum(input.dtype() == DType::Bool ? input : ops::ne(input, 0), dim);
}

Tensor trace(const Tensor& input) {
  check(input.dim() == 2, "expected a matrix, but got shape {}", input.sizes());
  if (input.dtype() == DType::Bool) fail_unsupported(input.dtype());
  return ops::sum(ops::diagonal(input));
}

}  // namespace composite

namespace gradient {

Tensor with_kept_dims(const Tensor& result, IntList sizes, DimList dims, bool keepdim) {
  return keepdim ? result : ops::view(result, reduced_sizes(sizes, dims, true));
}

Tensor spread(const Tensor& result, IntList sizes, DimList dims, bool keepdim) {
  return ops::expand(with_kept_dims(result, sizes, dims, keepdim), sizes);
}

// Each element's slope is the product of those before it and those after it. Dividing the result
// by the element would fail at zeros.
Tensor prod(const Tensor& grad, const Tensor& input, int64_t dim, bool keepdim) {
  if (input.dim() == 0) return grad;
  const auto products_before = [&](const Tensor& factors) {
    return shifted(ops::cumprod(factors, dim, grad.dtype()), dim, 1);
  };
  const Tensor after = ops::flip(products_before(ops::flip(input, {dim})), {dim});
  return with_kept_dims(grad, input.sizes(), IntList{dim}, keepdim) * products_before(input) *
         after;
}

Tensor logsumexp(const Tensor& grad, const Tensor& input, const Tensor& result, IntList dims,
                 bool keepdim) {
  return with_kept_dims(grad, input.sizes(), dims, keepdim) *
         ops::exp(input - with_kept_dims(result, input.sizes(), dims, keepdim));
}

}  // namespace gradient
}  // namespace glass
