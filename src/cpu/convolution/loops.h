// The inner loops of convolution, which are all of it that is built per instruction set.
// Vectors always run across channels.
#pragma once

#include <cstdint>

#include "core/span.h"
#include "cpu/isa.h"

namespace glass::cpu::conv {

// Of any instruction set.
inline constexpr int64_t max_lanes = 16;
inline constexpr int64_t max_tile_columns = 64;

// A pixel or a tap, as two offsets: one into the source, and one into the target or the weights.
struct Link {
  int64_t source;
  int64_t other;
};

// A copy between a tensor and packed memory, in which the tensor's `columns` are adjacent and
// padded with zeros to whole vectors. It has two more dimensions, `inner` and `outer`.
struct Repacking {
  struct Dimension {
    int64_t size = 1;
    int64_t stride = 0;
    int64_t packed_stride = 0;
  };
  int64_t columns;
  int64_t column_stride;
  Dimension inner;
  Dimension outer;
};

// A matrix product whose operands are found through links. For each row and column,
//   c[row.other + column] = the sum over the terms, and over k below `depth`, of
//   a[row.source + term.source + k * a_step] * b[term.other + k * b_step + column].
// B is read in whole vectors, and so is C when it accumulates.
template <class T>
struct Product {
  const T* a;
  const T* b;
  T* c;
  Span<Link> rows;
  Span<Link> terms;
  int64_t columns;
  int64_t depth = 1;
  int64_t a_step = 0;
  int64_t b_step = 0;
  const T* bias = nullptr;  // one for each column
  bool accumulate = false;
};

// Pixels that share their taps, in images whose channels are adjacent and fill whole vectors.
template <class T>
struct DepthwiseBlock {
  const T* source;
  Span<Link> pixels;
  Span<Link> taps;
  int64_t channels;
};

template <class T>
struct Loops {
  int64_t lanes;
  int64_t tile_rows;
  int64_t tile_columns;
  void (*pack)(const Repacking& copy, const T* tensor, T* packed);
  void (*unpack)(const Repacking& copy, T* tensor, const T* packed);
  // At most `tile_columns` columns.
  void (*multiply)(const Product<T>& product);
  // Adds whole vectors.
  void (*add)(T* sums, const T* terms, int64_t count);
  void (*depthwise)(const DepthwiseBlock<T>& block, const T* weights, const T* bias, T* target);
  void (*depthwise_gradient)(const DepthwiseBlock<T>& block, const T* target, T* weight_sums);
};

// The transforms of Note [Winograd]. Each maps a square of arrays to another, element by element
// and in whole vectors. One of the squares is the 6x6 points, whose arrays lie `stride` apart.
struct WinogradLoops {
  using ToPoints = void (*)(const float* const* square, int64_t count, float* points,
                            int64_t stride);
  // Sets `square` to the result plus `addends`, and says whether the result is finite.
  using FromPoints = bool (*)(const float* points, int64_t stride, int64_t count,
                              const float* const* addends, float* const* square);
  ToPoints spread;
  FromPoints interpolate;
  // These are indexed by the side of the square, from 2 to 5.
  ToPoints evaluate[6];
  FromPoints collect[6];
};

template <Isa isa, class T>
struct LoopsFor {
  static const Loops<T>& get();
};
template <Isa isa>
struct WinogradLoopsFor {
  static const WinogradLoops& get();
};

template <class T>
const Loops<T>& loops() {
  return *with_isa([]<Isa isa>() { return &LoopsFor<isa, T>::get(); });
}
inline const WinogradLoops& winograd_loops() {
  return *with_isa([]<Isa isa>() { return &WinogradLoopsFor<isa>::get(); });
}

}  // namespace glass::cpu::conv
