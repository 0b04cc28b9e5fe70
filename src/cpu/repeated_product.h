// Products with one right-hand matrix, taken many times: it is packed once, if that pays.
#pragma once

#include "core/allocator.h"
#include "cpu/vectorized/gemm.h"

namespace glass::cpu {

template <class T>
class RepeatedProduct {
 public:
  // Once packed, a row of the result has the same bits whichever rows are multiplied with it.
  RepeatedProduct(Matrix<const T> b, int64_t depth, int64_t columns, bool packs)
      : b_(b),
        depth_(depth),
        columns_(columns),
        is_packed_(packs && depth > 0 && columns > 0),
        memory_(is_packed_ ? panels_size(depth, columns) : 0) {
    if (!is_packed_) return;
    for_blocks(grain_for(block * depth), [&](int64_t first, int64_t count) {
      with_isa([&]<Isa isa>() {
        const Matrix<const T> panels = GemmKernels<isa, T>::pack_panels(
            b.from(0, first), depth, count, memory_.data() + first * depth);
        if (first == 0) b_ = panels;
      });
    });
  }

  // c = a @ b + addend. The columns of c and of the addend must be adjacent.
  void multiply(int64_t rows, Matrix<const T> a, Matrix<T> c, Matrix<const T> addend = {}) const {
    if (!is_packed_) return gemm<T>({rows, columns_, depth_, a, b_, c, addend});
    constexpr int64_t products_per_element_operation = 8;
    const int64_t grain = grain_for(rows * depth_ * block / products_per_element_operation);
    for_blocks(grain, [&](int64_t first, int64_t count) {
      Gemm<T> part{rows, count, depth_, a, b_, c.from(0, first), addend.from(0, first)};
      part.b.data += first * depth_;
      with_isa([&]<Isa isa>() { GemmKernels<isa, T>::by_panels(part); });
    });
  }

 private:
  // Columns that stay in cache while all rows pass. A whole number of panels on any CPU.
  static constexpr int64_t block = 64;

  void for_blocks(int64_t grain, FunctionRef<void(int64_t, int64_t)> visit) const {
    parallel_for(divide_up(columns_, block), grain, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * block; first < end * block; first += block) {
        visit(first, lesser(block, columns_ - first));
      }
    });
  }

  Matrix<const T> b_;
  int64_t depth_;
  int64_t columns_;
  bool is_packed_;
  Scratch<T> memory_;
};

}  // namespace glass::cpu
