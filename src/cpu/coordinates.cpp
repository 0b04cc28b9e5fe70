// Kernels of the ops that give coordinates.
#include "generated/coordinates.h"

#include <algorithm>

#include "cpu/fold.h"
#include "generated/masking.h"
#include "generated/views.h"

namespace glass::cpu {
namespace {

// The elements from diagonal `lowest` to diagonal `highest`, row by row.
void list_band(const Tensor& result, int64_t rows, int64_t columns, int64_t lowest,
               int64_t highest) {
  lowest = std::clamp(lowest, -rows, columns);
  highest = std::clamp(highest, -rows, columns);
  const Tensor pairs = stand_in(result, DType::Int64);
  auto *row_of = pairs.data<int64_t>(), *column_of = row_of + pairs.size(1);
  for (int64_t row = std::max<int64_t>(-highest, 0); row < rows && row + lowest < columns; ++row) {
    const int64_t last = row + std::min(highest, columns - 1 - row);
    for (int64_t column = std::max<int64_t>(row + lowest, 0); column <= last; ++column) {
      *row_of++ = row;
      *column_of++ = column;
    }
  }
  deliver(result, pairs);
}

}  // namespace

void tril_indices(const Tensor& result, int64_t row, int64_t col, int64_t offset,
                  std::optional<DType> /*dtype*/, std::optional<Device> /*device*/) {
  list_band(result, row, col, -row, offset);
}

void triu_indices(const Tensor& result, int64_t row, int64_t col, int64_t offset,
                  std::optional<DType> /*dtype*/, std::optional<Device> /*device*/) {
  list_band(result, row, col, offset, col);
}

void nonzero_static(const Tensor& result, const Tensor& input, int64_t size, int64_t fill_value) {
  const Tensor found = ops::slice(ops::nonzero(input), 0, 0, size);
  copy_elements(ops::slice(result, 0, 0, found.size(0)), found);
  fill_elements(ops::slice(result, 0, found.size(0)), fill_value);
}

}  // namespace glass::cpu
