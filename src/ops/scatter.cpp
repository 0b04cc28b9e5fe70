// Shape rules, composites and gradients of gather and the scatters.
#include "ops/scatter.h"

#include <algorithm>

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/indexing.h"
#include "generated/padding.h"
#include "generated/rounding.h"
#include "generated/scatter.h"
#include "generated/views.h"
#include "ops/indexing.h"
#include "ops/operators.h"

namespace glass {
namespace {

// Throws unless `index` fits inside `tensor` along every dimension but `except`. A tensor with no
// dimensions counts as a vector of one element.
void check_covers(const Tensor& tensor, const char* name, const Tensor& index, int64_t except) {
  const int64_t rank = std::max<int64_t>(index.dim(), 1);
  check(std::max<int64_t>(tensor.dim(), 1) == rank,
        "the index of shape {} must have the same number of dimensions as {} of shape {}",
        index.sizes(), name, tensor.sizes());
  for (int64_t dim = 0; dim < rank; ++dim) {
    const int64_t needed = index.dim() > 0 ? index.sizes()[dim] : 1;
    check(dim == except || needed <= (tensor.dim() > 0 ? tensor.sizes()[dim] : 1),
          "the index of shape {} is larger than {} of shape {} at dimension {}", index.sizes(),
          name, tensor.sizes(), dim);
  }
}

// An empty index does nothing, and so may have any shape and dtype.
void check_index(const Tensor& input, int64_t dim, const Tensor& index) {
  dim = wrap_dim(dim, input.dim());
  if (index.numel() == 0) return;
  check_index_dtype(index);
  check_covers(input, "the input", index, dim);
}

// The part of `src` that a scatter reads, in the shape of `index`.
Tensor corner_of(const Tensor& src, const Tensor& index) {
  if (index.numel() == 0) return ops::new_zeros(src, index.sizes());
  Tensor corner = src.dim() > 0 ? src : ops::unsqueeze(src, 0);
  for (int64_t dim = 0; dim < corner.dim(); ++dim) {
    corner = ops::narrow(corner, dim, 0, index.dim() > 0 ? index.sizes()[dim] : 1);
  }
  return ops::reshape(corner, index.sizes());
}

}  // namespace

Tensor index_per_element(const Tensor& index, int64_t dim, IntList sizes) {
  Dims strides(sizes.size());
  if (!sizes.empty() && index.dim() > 0) strides[wrap_dim(dim, sizes.size())] = index.stride(0);
  return index.alias(sizes, strides, index.offset());
}

TensorSpec shape::gather(const Tensor& input, int64_t dim, const Tensor& index, bool sparse_grad) {
  check(!sparse_grad, ErrorKind::NotImplemented, "sparse gradients are not supported");
  check_index(input, dim, index);
  return {index.sizes(), input.dtype()};
}

TensorSpec shape::scatter(const Tensor& input, int64_t dim, const Tensor& index,
                          const Tensor& src) {
  check_index(input, dim, index);
  check_same_dtype(input, src);
  if (index.numel() > 0) check_covers(src, "src", index, -1);
  return {input.sizes(), input.dtype()};
}

TensorSpec shape::scatter(const Tensor& input, int64_t dim, const Tensor& index, Scalar value) {
  check_index(input, dim, index);
  value.check_fits(input.dtype());
  return {input.sizes(), input.dtype()};
}

TensorSpec shape::scatter_reduce(const Tensor& input, int64_t dim, const Tensor& index,
                                 const Tensor& src, std::string_view reduce,
                                 bool /*include_self*/) {
  constexpr std::string_view known[] = {"sum", "prod", "mean", "amax", "amin", "max", "min"};
  check(std::find(std::begin(known), std::end(known), reduce) != std::end(known),
        "reduce must be sum, prod, mean, amax or amin, not '{}'", reduce);
  return shape::scatter(input, dim, index, src);
}

TensorSpec shape::index_reduce(const Tensor& input, int64_t dim, const Tensor& index,
                               const Tensor& source, std::string_view reduce,
                               bool /*include_self*/) {
  check(reduce == "prod" || reduce == "mean" || reduce == "amax" || reduce == "amin",
        "reduce must be prod, mean, amax or amin, not '{}'", reduce);
  return shape::index_add(input, dim, index, source, 1);
}

Tensor composite::scatter(const Tensor& input, int64_t dim, const Tensor& index, const Tensor& src,
                          std::string_view reduce) {
  check(reduce == "add" || reduce == "multiply", "reduce must be add or multiply, not '{}'",
        reduce);
  return ops::scatter_reduce(input, dim, index, src, reduce == "add" ? "sum" : "prod", true);
}

Tensor composite::scatter(const Tensor& input, int64_t dim, const Tensor& index, Scalar value,
                          std::string_view reduce) {
  const Tensor src = ops::expand(ops::new_full(input, {}, value), index.sizes());
  return composite::scatter(input, dim, index, src, reduce);
}

Tensor composite::take_along_dim(const Tensor& input, const Tensor& indices,
                                 std::optional<int64_t> dim) {
  check(indices.dtype() == DType::Int64, "the indices must be int64, not {}", indices.dtype());
  if (!dim) return ops::gather(ops::reshape(input, {-1}), 0, ops::reshape(indices, {-1}));
  check(input.dim() == indices.dim(),
        "the input of shape {} and the indices of shape {} differ in their number of dimensions",
        input.sizes(), indices.sizes());
  const int64_t length = input.size(*dim), along = wrap_dim(*dim, input.dim());
  Dims index_sizes(input.sizes());
  index_sizes[along] = indices.sizes()[along];
  index_sizes = broadcast_sizes(index_sizes, indices.sizes());
  Dims input_sizes = index_sizes;
  input_sizes[along] = length;
  const Tensor wrapped = length > 0 ? ops::remainder(indices, length) : indices;
  return ops::gather(ops::expand(input, input_sizes), along, ops::expand(wrapped, index_sizes));
}

Tensor gradient::scattered(const Tensor& corner, IntList src_sizes) {
  if (corner.sizes() == src_sizes) return corner;
  if (corner.numel() == 0) return ops::new_zeros(corner, src_sizes);
  if (src_sizes.empty()) return ops::reshape(corner, {});
  const Tensor part = corner.dim() > 0 ? corner : ops::unsqueeze(corner, 0);
  Dims padding;
  for (int64_t dim = part.dim() - 1; dim >= 0; --dim) {
    padding.append({0, src_sizes[dim] - part.sizes()[dim]});
  }
  return ops::constant_pad_nd(part, padding);
}

std::array<Tensor, 2> gradient::scatter_reduce(const Tensor& grad, const Tensor& input, int64_t dim,
                                               const Tensor& index, const Tensor& src,
                                               std::string_view reduce, bool include_self,
                                               const Tensor& result) {
  const auto at_sources = [&](const Tensor& tensor) { return ops::gather(tensor, dim, index); };
  // `tensor`, with `neutral` wherever an element of the input takes no part in the result.
  const auto taking_part = [&](const Tensor& tensor, int neutral) {
    return include_self ? tensor : ops::scatter(tensor, dim, index, Scalar(neutral));
  };
  const auto as_number = [&](const Tensor& mask) { return ops::to(mask, grad.dtype()); };
  const Tensor sources = corner_of(src, index);
  Tensor to_input, to_sources;
  if (reduce == "sum" || reduce == "mean") {
    to_input = grad;
    if (reduce == "mean") {
      const Tensor own = taking_part(ops::ones_like(grad), 0);
      to_input = grad / ops::scatter_add(own, dim, index, ops::ones_like(sources));
    }
    to_sources = at_sources(to_input);
  } else if (reduce == "prod") {
    // A factor's gradient is the product of the others. Zeros are counted, and left out of it.
    const Tensor own = taking_part(input, 1);
    const Tensor own_zero = as_number(ops::eq(own, 0)),
                 source_zero = as_number(ops::eq(sources, 0));
    const Tensor zeros = ops::scatter_add(own_zero, dim, index, source_zero);
    const Tensor own_factor = own + own_zero, source_factor = sources + source_zero;
    const Tensor whole = grad * ops::scatter_reduce(own_factor, dim, index, source_factor, "prod");
    to_input = whole / own_factor * ops::eq(zeros, own_zero);
    to_sources = at_sources(whole) / source_factor * ops::eq(at_sources(zeros), source_zero);
  } else {
    // Equal extremes share the gradient evenly. As in PyTorch, an element of the input that equals
    // the result takes a share even if it was left out.
    const Tensor own_wins = as_number(ops::eq(input, result));
    const Tensor source_wins = as_number(ops::eq(sources, at_sources(result)));
    const Tensor share = grad / ops::scatter_add(own_wins, dim, index, source_wins);
    to_input = share * own_wins;
    to_sources = at_sources(share) * source_wins;
  }
  return {taking_part(to_input, 0), scattered(to_sources, src.sizes())};
}

}  // namespace glass
