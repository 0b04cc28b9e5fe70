// The inner loops of direct and depthwise convolution, and of repacking; see convolution/loops.h.
#include <cstdint>
#include <type_traits>

#include "cpu/convolution/loops.h"
#include "cpu/simd.h"
#include "cpu/simd_transpose.h"
#include "cpu/vectorized/tile.h"

namespace glass::cpu::conv {
namespace {

using simd::lanes;
using simd::Vec;

static_assert(lanes<float> <= max_lanes && tile_columns<float> <= max_tile_columns);

constexpr int64_t at_most(int64_t count, int64_t limit) { return count < limit ? count : limit; }

// Copies one vector's worth of columns along the inner dimension. T is const when packing.
template <class T, class Packed>
struct Strip {
  using Element = std::remove_const_t<T>;
  static constexpr bool packing = std::is_const_v<T>;
  static constexpr int size = lanes<Element>;

  T* tensor;
  Packed* packed;
  int64_t columns;
  int64_t column_stride;
  Repacking::Dimension inner;

  // Transposes the `count` positions from `first`, which are adjacent in the tensor.
  [[gnu::always_inline]] void square(int64_t first, int64_t count, int64_t width) const {
    Vec<Element> rows[size];
    T* column = tensor + first;
    Packed* position = packed + first * inner.packed_stride;
#pragma GCC unroll 16
    for (int i = 0; i < size; ++i) {
      rows[i] = Vec<Element>{};
      if (packing && i < width) rows[i] = simd::load(column + i * column_stride, count);
      if (!packing && i < count) rows[i] = simd::load(position + i * inner.packed_stride);
    }
    simd::transpose(rows);
#pragma GCC unroll 16
    for (int i = 0; i < size; ++i) {
      if constexpr (packing) {
        if (i < count) simd::store(position + i * inner.packed_stride, rows[i]);
      } else {
        if (i < width) simd::store(column + i * column_stride, rows[i], count);
      }
    }
  }

  // Moves one position's columns, an element at a time unless they are adjacent.
  [[gnu::always_inline]] void single(int64_t index) const {
    T* column = tensor + index * inner.stride;
    Packed* position = packed + index * inner.packed_stride;
    if (column_stride == 1) {
      if constexpr (packing) simd::store(position, simd::load(column, columns));
      if constexpr (!packing) simd::store(column, simd::load(position), columns);
      return;
    }
    if constexpr (packing) simd::store(position, Vec<Element>{});
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns; ++i) {
      if constexpr (packing) position[i] = column[i * column_stride];
      if constexpr (!packing) column[i * column_stride] = position[i];
    }
  }

  [[gnu::always_inline]] void copy() const {
    int64_t done = 0;
    if (inner.stride == 1 && column_stride != 1) {
      if (columns == size) {
        for (; done + size <= inner.size; done += size) square(done, size, size);
      }
      // Masked stores are slow on some CPUs, so a last square overlaps the one before if it can.
      for (; 4 * (inner.size - done) > size; done += size) {
        const int64_t count = at_most(inner.size, size);
        square(at_most(done, inner.size - count), count, columns);
      }
    }
    for (; done < inner.size; ++done) single(done);
  }
};

template <class T, class Packed>
void repack(const Repacking& copy, T* tensor, Packed* packed) {
  constexpr int size = Strip<T, Packed>::size;
  constexpr int64_t lookahead = 8;
  const Repacking::Dimension outer = copy.outer;
  for (int64_t column = 0; column < copy.columns; column += size) {
    Strip<T, Packed> strip{tensor + column * copy.column_stride, packed + column,
                           at_most(copy.columns - column, size), copy.column_stride, copy.inner};
    for (int64_t i = 0; i < outer.size; ++i) {
      // Weights are visited in more, and shorter, runs than the hardware can follow.
      if (outer.size > 1) {
        const T* later = strip.tensor + lookahead * outer.stride;
#pragma GCC unroll 16
        for (int lane = 0; lane < size; ++lane)
          __builtin_prefetch(later + lane * strip.column_stride);
      }
      strip.copy();
      strip.tensor += outer.stride;
      strip.packed += outer.packed_stride;
    }
  }
}

// Computes the product's rows from `first`, `Rows` at a time, and returns where it stopped.
template <class T, int Rows, int Vectors>
int64_t multiply_rows(const Product<T>& product, int64_t first, int64_t end) {
  const int64_t last_lanes = product.columns - (Vectors - 1) * lanes<T>;
  const auto count_at = [&](int column) {
    return column == (Vectors - 1) * lanes<T> ? last_lanes : lanes<T>;
  };
  for (; first + Rows <= end; first += Rows) {
    const Link* rows = &product.rows[first];
    Tile<T, Rows, Vectors> tile;
    const T* a[Rows];
    const T* b = product.b;
    if (product.depth == 1) {
#pragma GCC unroll 8
      for (int row = 0; row < Rows; ++row) a[row] = product.a + rows[row].source;
      for (const Link& term : product.terms) tile.accumulate_one(a, term.source, b + term.other);
    } else {
      for (const Link& term : product.terms) {
#pragma GCC unroll 8
        for (int row = 0; row < Rows; ++row) a[row] = product.a + term.source + rows[row].source;
        if (Rows == tile_rows && product.a_step == 1 && product.b_step == Vectors * lanes<T>) {
          tile.accumulate_packed(a, b + term.other, product.depth);
        } else {
          tile.accumulate(a, product.a_step, b + term.other, product.b_step, product.depth);
        }
      }
    }

    T* c = product.c;
    if (product.bias != nullptr) {
      tile.for_each([&](int /*row*/, int column, Vec<T>& sum) {
        sum += simd::load(product.bias + column, count_at(column));
      });
    }
    if (product.accumulate) {
      tile.for_each([&](int row, int column, Vec<T>& sum) {
        sum += simd::load(c + rows[row].other + column);
      });
    }
    tile.for_each([&](int row, int column, Vec<T>& sum) {
      simd::store(c + rows[row].other + column, sum, count_at(column));
    });
  }
  return first;
}

template <class T, int Vectors = tile_vectors>
void multiply(const Product<T>& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * lanes<T>) return multiply<T, Vectors - 1>(product);
  }
  // Low tiles wait on their own sums, so 7 and 8 rows are done as 4 + 3 and 4 + 4.
  const int64_t count = product.rows.size();
  const int64_t spare = count % tile_rows == 1 || count % tile_rows == 2 ? tile_rows : 0;
  int64_t done = multiply_rows<T, tile_rows, Vectors>(product, 0, count - spare);
  if (count - done >= 4) done = multiply_rows<T, 4, Vectors>(product, done, count);
  if (count - done >= 3) done = multiply_rows<T, 3, Vectors>(product, done, count);
  if (count - done >= 1) multiply_rows<T, 1, Vectors>(product, done, count);
}

template <class T>
void add(T* sums, const T* terms, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes<T>) {
    simd::store(sums + i, simd::load(sums + i) + simd::load(terms + i));
  }
}

template <int Pixels, class T>
[[gnu::always_inline]] inline void depthwise_pixels(const DepthwiseBlock<T>& block,
                                                    const Link* pixels, const T* weights,
                                                    const T* bias, T* target) {
  for (int64_t channel = 0; channel < block.channels; channel += lanes<T>) {
    Vec<T> sums[Pixels];
    const T* sources[Pixels];
#pragma GCC unroll 8
    for (int i = 0; i < Pixels; ++i) {
      sums[i] = simd::load(bias + channel);
      sources[i] = block.source + pixels[i].source + channel;
    }
    for (const Link& tap : block.taps) {
      const Vec<T> weight = simd::load(weights + tap.other + channel);
#pragma GCC unroll 8
      for (int i = 0; i < Pixels; ++i) {
        sums[i] = simd::fma(simd::load(sources[i] + tap.source), weight, sums[i]);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < Pixels; ++i) simd::store(target + pixels[i].other + channel, sums[i]);
  }
}

template <class T>
void depthwise(const DepthwiseBlock<T>& block, const T* weights, const T* bias, T* target) {
  const Link* pixel = block.pixels.begin();
  for (; block.pixels.end() - pixel >= 6; pixel += 6)
    depthwise_pixels<6>(block, pixel, weights, bias, target);
  for (; pixel != block.pixels.end(); ++pixel)
    depthwise_pixels<1>(block, pixel, weights, bias, target);
}

template <class T>
void depthwise_gradient(const DepthwiseBlock<T>& block, const T* target, T* weight_sums) {
  constexpr int taps_at_once = 5;  // wastes little of 9, 25 or 49
  for (int64_t channel = 0; channel < block.channels; channel += lanes<T>) {
    for (int64_t first = 0; first < block.taps.size(); first += taps_at_once) {
      const Span<Link> taps = block.taps.from(first);
      Vec<T> sums[taps_at_once] = {};
      const T* sources[taps_at_once];
#pragma GCC unroll 8
      for (int i = 0; i < taps_at_once; ++i) {
        sources[i] = block.source + taps[at_most(i, taps.size() - 1)].source + channel;
      }
      for (const Link& pixel : block.pixels) {
        const Vec<T> gradient = simd::load(target + pixel.other + channel);
#pragma GCC unroll 8
        for (int i = 0; i < taps_at_once; ++i) {
          sums[i] = simd::fma(simd::load(sources[i] + pixel.source), gradient, sums[i]);
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < taps_at_once; ++i) {
        if (i >= taps.size()) continue;
        T* total = weight_sums + taps[i].other + channel;
        simd::store(total, simd::load(total) + sums[i]);
      }
    }
  }
}

}  // namespace

template <Isa isa, class T>
const Loops<T>& LoopsFor<isa, T>::get() {
  static constexpr Loops<T> table = {
      lanes<T>,    tile_rows, tile_columns<T>, repack<const T, T>,   repack<T, const T>,
      multiply<T>, add<T>,    depthwise<T>,    depthwise_gradient<T>};
  return table;
}

template struct LoopsFor<this_isa, float>;
template struct LoopsFor<this_isa, double>;

}  // namespace glass::cpu::conv
