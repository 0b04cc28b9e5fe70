// Splits that are made of `tensor_split` and slices.
#include "generated/splitting.h"

#include "generated/views.h"

namespace glass::composite {
namespace {

// Returns `dim`, which the input must have.
int64_t required(const Tensor& input, int64_t dim) {
  check(dim < input.dim(), "the input needs at least {} dimensions, but has shape {}", dim + 1,
        input.sizes());
  return dim;
}

int64_t horizontal(const Tensor& input) { return required(input, input.dim() > 1 ? 1 : 0); }

Tensors equal_pieces(const Tensor& input, int64_t sections, int64_t dim) {
  check(sections > 0 && input.size(dim) % sections == 0,
        "dimension {} of shape {} is not divisible into {} equal pieces", dim, input.sizes(),
        sections);
  return ops::tensor_split(input, sections, dim);
}

// Autograd follows a write to a view that was made alone, but not to one of several.
Tensors one_by_one(const Tensor& input, TensorList models, int64_t dim) {
  Tensors pieces;
  int64_t start = 0;
  for (const Tensor& model : models) {
    pieces.push_back(ops::narrow(input, dim, start, model.size(dim)));
    start += model.size(dim);
  }
  return pieces;
}

}  // namespace

Tensors hsplit(const Tensor& input, int64_t sections) {
  return equal_pieces(input, sections, horizontal(input));
}

Tensors hsplit(const Tensor& input, IntList indices) {
  return ops::tensor_split(input, indices, horizontal(input));
}

Tensors vsplit(const Tensor& input, int64_t sections) {
  required(input, 1);
  return equal_pieces(input, sections, 0);
}

Tensors vsplit(const Tensor& input, IntList indices) {
  required(input, 1);
  return ops::tensor_split(input, indices, 0);
}

Tensors dsplit(const Tensor& input, int64_t sections) {
  return equal_pieces(input, sections, required(input, 2));
}

Tensors dsplit(const Tensor& input, IntList indices) {
  return ops::tensor_split(input, indices, required(input, 2));
}

Tensors tensor_split(const Tensor& input, const Tensor& tensor_indices_or_sections, int64_t dim) {
  const Tensor& cuts = tensor_indices_or_sections;
  check(cuts.dtype() == DType::Int64 && cuts.dim() <= 1,
        "the cuts must be one int64 number or a vector of them, not {} of shape {}", cuts.dtype(),
        cuts.sizes());
  if (cuts.dim() == 0) return ops::tensor_split(input, cuts.item().to<int64_t>(), dim);
  Dims indices;
  for (const Tensor& cut : views::unbind(cuts, 0)) indices.push_back(cut.item().to<int64_t>());
  return ops::tensor_split(input, indices, dim);
}

Tensor narrow(const Tensor& input, int64_t dim, const Tensor& start, int64_t length) {
  check(start.numel() == 1 && is_integer(start.dtype()),
        "start must be one integer, not {} of shape {}", start.dtype(), start.sizes());
  return ops::narrow(input, dim, start.item().to<int64_t>(), length);
}

Tensors unsafe_chunk(const Tensor& input, int64_t chunks, int64_t dim) {
  return one_by_one(input, ops::chunk(input.alias(), chunks, dim), dim);
}

Tensors unsafe_split(const Tensor& input, int64_t split_size, int64_t dim) {
  return one_by_one(input, views::split(input, split_size, dim), dim);
}

Tensors unsafe_split_with_sizes(const Tensor& input, IntList split_sizes, int64_t dim) {
  return one_by_one(input, views::split_with_sizes(input, split_sizes, dim), dim);
}

}  // namespace glass::composite
