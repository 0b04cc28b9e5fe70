// Copies of views, and copies with one view replaced.
#include "generated/view_copies.h"

#include <algorithm>

#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/views.h"

namespace glass::composite {
namespace {

Tensor copied(const Tensor& view) { return ops::clone(view, MemoryFormat::Contiguous); }

Tensors copied(Tensors pieces) {
  for (Tensor& piece : pieces) piece = copied(piece);
  return pieces;
}

void replace(const Tensor& part, const Tensor& src) {
  check(src.sizes() == part.sizes(), "src has shape {}, but the part that it replaces has shape {}",
        src.sizes(), part.sizes());
  ops::copy_(part, src);
}

}  // namespace

Tensor alias_copy(const Tensor& input) { return copied(ops::alias(input)); }

Tensor detach_copy(const Tensor& input) { return copied(ops::detach(input)); }

Tensor as_strided_copy(const Tensor& input, IntList size, IntList stride,
                       std::optional<int64_t> storage_offset) {
  return copied(ops::as_strided(input, size, stride, storage_offset));
}

Tensor diagonal_copy(const Tensor& input, int64_t offset, int64_t dim1, int64_t dim2) {
  return copied(ops::diagonal(input, offset, dim1, dim2));
}

Tensor expand_copy(const Tensor& input, IntList size) { return copied(ops::expand(input, size)); }

Tensor narrow_copy(const Tensor& input, int64_t dim, int64_t start, int64_t length) {
  check(dim < input.dim(), "shape {} has no dimension {}", input.sizes(), dim);
  return copied(ops::narrow(input, dim, start, length));
}

Tensor permute_copy(const Tensor& input, IntList dims) { return copied(ops::permute(input, dims)); }

Tensor select_copy(const Tensor& input, int64_t dim, int64_t index) {
  return copied(ops::select(input, dim, index));
}

Tensor slice_copy(const Tensor& input, int64_t dim, std::optional<int64_t> start,
                  std::optional<int64_t> end, int64_t step) {
  return copied(ops::slice(input, dim, start, end, step));
}

Tensor squeeze_copy(const Tensor& input) { return copied(ops::squeeze(input)); }

Tensor squeeze_copy(const Tensor& input, IntList dim) { return copied(ops::squeeze(input, dim)); }

Tensor t_copy(const Tensor& input) { return copied(ops::t(input)); }

Tensor transpose_copy(const Tensor& input, int64_t dim0, int64_t dim1) {
  return copied(ops::transpose(input, dim0, dim1));
}

Tensor unfold_copy(const Tensor& input, int64_t dimension, int64_t size, int64_t step) {
  return copied(ops::unfold(input, dimension, size, step));
}

Tensor unsqueeze_copy(const Tensor& input, int64_t dim) {
  return copied(ops::unsqueeze(input, dim));
}

Tensor view_copy(const Tensor& input, IntList size) { return copied(ops::reshape(input, size)); }

Tensor view_copy(const Tensor& input, DType dtype) { return copied(ops::view(input, dtype)); }

Tensor view_as_real_copy(const Tensor& input) { return copied(ops::view_as_real(input)); }

Tensor view_as_complex_copy(const Tensor& input) { return copied(ops::view_as_complex(input)); }

Tensors split_copy(const Tensor& input, int64_t split_size, int64_t dim) {
  return copied(ops::split(input, split_size, dim));
}

Tensors split_with_sizes_copy(const Tensor& input, IntList split_sizes, int64_t dim) {
  return copied(ops::split_with_sizes(input, split_sizes, dim));
}

Tensors unbind_copy(const Tensor& input, int64_t dim) { return copied(ops::unbind(input, dim)); }

Tensor select_scatter(const Tensor& input, const Tensor& src, int64_t dim, int64_t index) {
  Tensor result = ops::clone(input);
  replace(ops::select(result, dim, index), src);
  return result;
}

Tensor slice_scatter(const Tensor& input, const Tensor& src, int64_t dim,
                     std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  Tensor result = ops::clone(input);
  replace(ops::slice(result, dim, start, end, step), src);
  return result;
}

Tensor diagonal_scatter(const Tensor& input, const Tensor& src, int64_t offset, int64_t dim1,
                        int64_t dim2) {
  Tensor result = ops::clone(input);
  replace(ops::diagonal(result, offset, dim1, dim2), src);
  return result;
}

// The strides and the offset count in the input's storage, so the copy is laid out as that is.
Tensor as_strided_scatter(const Tensor& input, const Tensor& src, IntList size, IntList stride,
                          std::optional<int64_t> storage_offset) {
  bool is_expanded = false;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    is_expanded = is_expanded || (input.stride(dim) == 0 && input.size(dim) > 1);
  }
  const Tensor whole = is_expanded ? copied(input) : input;
  const Tensor part = views::as_strided(whole, size, stride, storage_offset);
  const int64_t bytes = std::max(whole.impl()->extent, part.impl()->extent);
  const Tensor memory = ops::new_zeros(whole, {bytes / whole.element_size()});
  const auto like = [&](const Tensor& model) {
    return ops::as_strided(memory, model.sizes(), model.strides(), model.offset());
  };
  ops::copy_(like(whole), whole);
  replace(like(part), src);
  return like(whole);
}

}  // namespace glass::composite
