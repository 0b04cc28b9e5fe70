// Shape rules, composites and gradients of the ops that join tensors.
#include "ops/joining.h"

#include <algorithm>

#include "generated/factories.h"
#include "generated/joining.h"
#include "generated/views.h"

namespace glass {
namespace {

void check_any(TensorList tensors, ErrorKind kind = ErrorKind::Runtime) {
  check(!tensors.empty(), kind, "expected a non-empty list of tensors");
}

DType common_dtype(TensorList tensors) {
  DType dtype = tensors[0].dtype();
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype() != dtype) dtype = promote(dtype, tensor.dtype());
  }
  return dtype;
}

Tensors each_with_rank(TensorList tensors, int64_t rank) {
  check_any(tensors);
  Tensors raised;
  for (const Tensor& tensor : tensors) raised.push_back(composite::with_rank(tensor, rank));
  return raised;
}

}  // namespace

MemoryFormat common_format(TensorList tensors) {
  if (tensors[0].dim() < 4) return MemoryFormat::Contiguous;
  const MemoryFormat format = tensors[0].suggested_format();
  const auto agrees = [&](const Tensor& tensor) { return tensor.suggested_format() == format; };
  const bool shared =
      format != MemoryFormat::Contiguous && std::all_of(tensors.begin(), tensors.end(), agrees);
  return shared ? format : MemoryFormat::Contiguous;
}

TensorSpec shape::cat(TensorList tensors, int64_t dim) {
  check_any(tensors, ErrorKind::Value);
  Dims sizes;
  const Tensor* model = nullptr;
  for (int64_t position = 0; position < tensors.size(); ++position) {
    const Tensor& tensor = tensors[position];
    check(tensor.dim() > 0, "the zero-dimensional tensor at position {} cannot be concatenated",
          position);
    if (is_placeholder(tensor)) continue;
    if (model == nullptr) {
      model = &tensor;
      dim = wrap_dim(dim, tensor.dim());
      sizes = tensor.sizes();
      continue;
    }
    bool fits = tensor.dim() == sizes.size();
    for (int64_t other = 0; fits && other < sizes.size(); ++other) {
      fits = other == dim || tensor.sizes()[other] == sizes[other];
    }
    check(fits,
          "Sizes of tensors must match except in dimension {}, but tensor {} has shape {} and an "
          "earlier one {}",
          dim, position, tensor.sizes(), model->sizes());
    sizes[dim] = checked_add(sizes[dim], tensor.sizes()[dim]);
  }
  if (model == nullptr) sizes.push_back(0);
  return {sizes, common_dtype(tensors), common_format(tensors)};
}

TensorSpec shape::stack(TensorList tensors, int64_t dim) {
  check_any(tensors);
  Dims sizes(tensors[0].sizes());
  const int64_t rank = sizes.size();
  dim = wrap_dim(dim, rank + 1);
  for (int64_t position = 1; position < tensors.size(); ++position) {
    check(tensors[position].sizes() == sizes,
          "stack expects each tensor to be equal size, but got {} at entry 0 and {} at entry {}",
          tensors[0].sizes(), tensors[position].sizes(), position);
  }
  const MemoryFormat format = dim < rank ? common_format(tensors) : MemoryFormat::Contiguous;
  if (format == MemoryFormat::Contiguous) {
    sizes.insert(dim, tensors.size());
    return {sizes, common_dtype(tensors)};
  }
  // Laid out as the concatenation along `dim` would be.
  Dims joined = sizes;
  joined[dim] = checked_multiply(joined[dim], tensors.size());
  element_count(joined);  // refuses a shape whose strides would overflow
  Dims strides = strides_for(joined, format);
  strides.insert(dim, strides[dim] * sizes[dim]);
  sizes.insert(dim, tensors.size());
  return {sizes, common_dtype(tensors), strides};
}

Tensor composite::with_rank(const Tensor& input, int64_t rank) {
  check(rank >= 1 && rank <= 3, "the rank must be 1, 2 or 3, not {}", rank);
  if (input.dim() >= rank) return input;
  if (input.dim() == 0) return ops::view(input, Dims(rank, 1));
  const Tensor matrix = input.dim() == 1 ? ops::unsqueeze(input, 0) : input;
  return rank == 3 ? ops::unsqueeze(matrix, 2) : matrix;
}

Tensor composite::hstack(TensorList tensors) {
  const Tensors raised = each_with_rank(tensors, 1);
  return ops::cat(raised, raised[0].dim() == 1 ? 0 : 1);
}

Tensor composite::vstack(TensorList tensors) { return ops::cat(each_with_rank(tensors, 2), 0); }

Tensor composite::dstack(TensorList tensors) { return ops::cat(each_with_rank(tensors, 3), 2); }

Tensor composite::column_stack(TensorList tensors) {
  check_any(tensors);
  Tensors columns;
  for (const Tensor& tensor : tensors) {
    columns.push_back(tensor.dim() > 1 ? tensor : ops::reshape(tensor, {tensor.numel(), 1}));
  }
  return ops::cat(columns, 1);
}

Tensors composite::meshgrid(TensorList tensors, std::string_view indexing) {
  check_any(tensors);
  check(indexing == "ij" || indexing == "xy", "indexing must be 'ij' or 'xy', not '{}'", indexing);
  const bool swaps = indexing == "xy" && tensors.size() > 1;
  const auto dim_of = [&](int64_t position) {
    return swaps && position < 2 ? 1 - position : position;
  };
  Dims grid(tensors.size());
  for (int64_t position = 0; position < tensors.size(); ++position) {
    const Tensor& tensor = tensors[position];
    check(tensor.dim() <= 1, "tensor {} must be a vector, but has shape {}", position,
          tensor.sizes());
    check(tensor.dtype() == tensors[0].dtype(),
          "the tensors must have one dtype, but have {} and {}", tensors[0].dtype(),
          tensor.dtype());
    grid[dim_of(position)] = tensor.numel();
  }
  Tensors grids;
  for (int64_t position = 0; position < tensors.size(); ++position) {
    Dims line(tensors.size(), 1);
    line[dim_of(position)] = tensors[position].numel();
    grids.push_back(ops::expand(ops::view(tensors[position], line), grid));
  }
  return grids;
}

Tensors gradient::cat(const Tensor& grad, TensorList tensors, int64_t dim, IntList wanted) {
  Tensors parts(tensors.size());
  int64_t start = 0;
  for (int64_t position = 0; position < tensors.size(); ++position) {
    const bool passed_over = is_placeholder(tensors[position]);
    const int64_t length = passed_over ? 0 : tensors[position].size(dim);
    if (wanted[position] != 0) {
      parts[position] =
          passed_over ? ops::new_zeros(grad, {0}) : ops::narrow(grad, dim, start, length);
    }
    start += length;
  }
  return parts;
}

}  // namespace glass
