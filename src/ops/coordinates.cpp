// Shape rules and composites of the ops that give coordinates.
#include "generated/coordinates.h"

#include <algorithm>

#include "generated/copy.h"
#include "generated/rounding.h"

namespace glass {
namespace {

// How many elements of a matrix lie on or below a diagonal.
int64_t lower_count(int64_t rows, int64_t columns, int64_t offset) {
  check(rows >= 0 && columns >= 0, "a matrix cannot have {} rows and {} columns", rows, columns);
  element_count({rows, columns});  // refuses a matrix whose count would overflow
  const auto triangle = [](__int128_t side) { return side > 0 ? side * (side + 1) / 2 : 0; };
  // The triangle that the diagonal cuts from endless columns, less its parts outside the matrix.
  const __int128_t reach = std::clamp(offset, -rows, columns);
  return static_cast<int64_t>(triangle(rows + reach) - triangle(reach) -
                              triangle(rows + reach - columns));
}

TensorSpec coordinate_pairs(int64_t count, std::optional<DType> dtype) {
  const DType type = dtype.value_or(DType::Int64);
  if (type != DType::Int64 && type != DType::Int32) fail_unsupported(type);
  return {{2, count}, type};
}

}  // namespace

TensorSpec shape::tril_indices(int64_t row, int64_t col, int64_t offset, std::optional<DType> dtype,
                               std::optional<Device> /*device*/) {
  return coordinate_pairs(lower_count(row, col, offset), dtype);
}

TensorSpec shape::triu_indices(int64_t row, int64_t col, int64_t offset, std::optional<DType> dtype,
                               std::optional<Device> /*device*/) {
  const int64_t others = lower_count(row, col, std::max(offset, -INT64_MAX) - 1);
  return coordinate_pairs(row * col - others, dtype);
}

TensorSpec shape::nonzero_static(const Tensor& input, int64_t size, int64_t /*fill_value*/) {
  check(size >= 0, "size must not be negative, but is {}", size);
  return {{size, input.dim()}, DType::Int64};
}

Tensors composite::unravel_index(const Tensor& indices, IntList shape) {
  check(is_integer(indices.dtype()), ErrorKind::Type, "the indices must be integers, not {}",
        indices.dtype());
  check(std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size >= 0; }),
        ErrorKind::Value, "shape {} has a negative size", shape);
  Tensors coordinates(shape.size());
  Tensor rest = ops::to(indices, DType::Int64);
  for (int64_t dim = shape.size() - 1; dim >= 0; --dim) {
    coordinates[dim] = ops::remainder(rest, shape[dim]);
    if (dim > 0) rest = ops::floor_divide(rest, shape[dim]);
  }
  return coordinates;
}

}  // namespace glass
