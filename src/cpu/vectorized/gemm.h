// The ways to multiply matrices on one thread. cpu/gemm.cpp chooses between them and shares
// out the work; kernels that know their operands may call them directly.
#pragma once

#include "core/parallel.h"
#include "cpu/gemm.h"
#include "cpu/isa.h"

namespace glass::cpu {

// All need sizes of at least 1, and take an addend only if it is to be read.
template <Isa isa, class T>
struct GemmKernels {
  // Multiplies rows of a into panels of b. The columns of c and of the addend must be adjacent.
  // With `few_rows`, a b whose columns are adjacent is read once, a few rows at a time.
  static void by_tiles(const Gemm<T>& product, bool few_rows = false);

  // Takes dot products, for a few rows of a against a b that is not worth transposing.
  // Both operands must be adjacent along the depth.
  static void by_dots(const Gemm<T>& product);

  // For one row of a and one column of b, both adjacent along the depth.
  static void by_one_dot(const Gemm<T>& product);

  // For one row of a. The columns of b, c and the addend must be adjacent, and the rows of b at
  // least a vector apart.
  static void by_one_row(const Gemm<T>& product);

  // For a caller that does its own blocking and uses one b many times. `pack_panels` needs room for
  // `panels_size` elements; what it returns is the b of a single product, which may use fewer of
  // its rows and columns. The columns of c and of the addend must be adjacent.
  static Matrix<const T> pack_panels(Matrix<const T> b, int64_t depth, int64_t columns, T* target);
  static void by_panels(const Gemm<T>& product);
};

constexpr int64_t panels_size(int64_t depth, int64_t columns) {
  constexpr int64_t widest_panel = 64;
  return depth * round_up(columns, widest_panel);
}

constexpr int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

// The length of the fewest even pieces, of at most about `limit`, that cover `count`.
constexpr int64_t even_piece(int64_t count, int64_t limit, int64_t multiple) {
  return count <= limit ? count : round_up(divide_up(count, divide_up(count, limit)), multiple);
}

// The size of one core's second-level cache.
int64_t level2_cache_bytes();

}  // namespace glass::cpu
