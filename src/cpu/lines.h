// A contiguous tensor seen as [outer, length, inner], for kernels that work along one dimension.
#pragma once

#include "core/parallel.h"
#include "core/shape.h"

namespace glass::cpu {

struct Lines {
  Lines(IntList sizes, int64_t dim) {
    if (sizes.empty()) return;
    dim = wrap_dim(dim, sizes.size());
    outer = element_count(sizes.first(dim));
    length = sizes[dim];
    inner = element_count(sizes.from(dim + 1));
  }

  int64_t count() const { return outer * inner; }
  // The offset of a line's first element. Its elements are `inner` apart.
  int64_t start_of(int64_t line) const {
    return inner == 1 ? line * length : line / inner * length * inner + line % inner;
  }

  // Calls `body(line, count)` on the pool, for strips of at most `width` lines that lie side by
  // side. With `inner == 1` no lines do, and a strip is any number of lines, one after another.
  void for_each_strip(int64_t width, FunctionRef<void(int64_t, int64_t)> body) const {
    if (inner == 1) {
      return parallel_for(outer, grain_for(length * cost),
                          [&](int64_t begin, int64_t end) { body(begin, end - begin); });
    }
    const int64_t strips = divide_up(inner, width);
    const int64_t grain = grain_for(length * (inner < width ? inner : width) * cost);
    parallel_for(outer * strips, grain, [&](int64_t begin, int64_t end) {
      for (int64_t strip = begin; strip < end; ++strip) {
        const int64_t first = strip % strips * width;
        body(strip / strips * inner + first, inner - first < width ? inner - first : width);
      }
    });
  }

  // These kernels do about this many simple operations for each element.
  static constexpr int64_t cost = 4;

  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

}  // namespace glass::cpu
