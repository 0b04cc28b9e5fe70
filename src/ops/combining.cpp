// Matrices that are built from the elements of other tensors.
#include "generated/combining.h"

#include <algorithm>

#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/indexing.h"
#include "generated/joining.h"
#include "generated/scan.h"
#include "generated/shaping.h"
#include "generated/views.h"

namespace glass {
namespace {

void check_is_vector(const Tensor& tensor) {
  check(tensor.dim() == 1, "expected a vector, but got shape {}", tensor.sizes());
}

}  // namespace

TensorSpec shape::combination_indices(int64_t count, int64_t r, bool with_replacement,
                                      Device /*device*/) {
  check(count >= 0 && r > 0, "cannot choose {} of {} elements", r, count);
  const int64_t pool = with_replacement ? checked_add(count, r - 1) : count;
  int64_t ways = r <= pool ? 1 : 0;
  for (int64_t i = 0; i < std::min(r, pool - r); ++i)
    ways = checked_multiply(ways, pool - i) / (i + 1);
  return {{ways, r}, DType::Int64};
}

namespace composite {

Tensor block_diag(TensorList tensors) {
  if (tensors.empty()) return ops::empty({1, 0});
  Tensors blocks;
  DType dtype = tensors[0].dtype();
  int64_t rows = 0, columns = 0;
  for (const Tensor& tensor : tensors) {
    check(tensor.dim() <= 2, "a block has at most 2 dimensions, but block {} has shape {}",
          blocks.size(), tensor.sizes());
    blocks.push_back(ops::_with_rank(tensor, 2));
    dtype = promote(dtype, tensor.dtype());
    rows = checked_add(rows, blocks.back().size(0));
    columns = checked_add(columns, blocks.back().size(1));
  }
  Tensor result = ops::new_zeros(tensors[0], {rows, columns}, dtype);
  int64_t top = 0, left = 0;
  for (const Tensor& block : blocks) {
    const Tensor band = ops::narrow(result, 0, top, block.size(0));
    ops::copy_(ops::narrow(band, 1, left, block.size(1)), block);
    top += block.size(0);
    left += block.size(1);
  }
  return result;
}

Tensor cartesian_prod(TensorList tensors) {
  for (const Tensor& tensor : tensors) check_is_vector(tensor);
  if (tensors.size() == 1) return tensors[0];
  Tensors grids = ops::_meshgrid(tensors, "ij");
  for (Tensor& grid : grids) grid = ops::flatten(grid);
  return ops::stack(grids, 1);
}

Tensor combinations(const Tensor& input, int64_t r, bool with_replacement) {
  check_is_vector(input);
  if (r == 0) return ops::new_empty(input, {0});
  return ops::index(
      input, {ops::_combination_indices(input.numel(), r, with_replacement, input.device())});
}

// NOLINTNEXTLINE(readability-identifier-naming): N is PyTorch's keyword
Tensor vander(const Tensor& x, std::optional<int64_t> N, bool increasing) {
  check_is_vector(x);
  const int64_t rows = x.numel(), columns = N.value_or(rows);
  check(columns >= 0, "N must not be negative, but is {}", columns);
  const Tensor ones = ops::new_ones(x, {rows, std::min<int64_t>(columns, 1)});
  const Tensor factors = ops::expand(ops::unsqueeze(x, 1), {rows, columns - ones.size(1)});
  const Tensor powers = ops::cumprod(ops::cat({ones, factors}, 1), 1);
  return increasing ? powers : ops::flip(powers, {1});
}

}  // namespace composite
}  // namespace glass
