// The two ways to multiply matrices on one thread. cpu/gemm.cpp chooses between them and shares
// out the work; kernels that know their operands may call them directly.
#pragma once

#include "cpu/gemm.h"
#include "cpu/isa.h"

namespace glass::cpu {

// Both need sizes of at least 1, and take an addend only if it is to be read.
template <Isa isa, class T>
struct GemmKernels {
  // Multiplies rows of a into panels of b. The columns of c and of the addend must be adjacent.
  // With `few_rows`, a b whose columns are adjacent is read once, a few rows at a time.
  static void by_tiles(const Gemm<T>& product, bool few_rows = false);

  // Takes dot products, for a few rows of a against a b that is not worth transposing.
  // Both operands must be adjacent along the depth.
  static void by_dots(const Gemm<T>& product);
};

// The size of one core's second-level cache.
int64_t level2_cache_bytes();

}  // namespace glass::cpu
