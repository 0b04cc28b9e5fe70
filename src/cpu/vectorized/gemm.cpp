// The matrix product on one thread: cache blocking and packing around the register tile.
//
// Note [One operand stays, the other streams]
// The sum is cut into blocks of depth. Within one, a block of the smaller operand stays in the
// second-level cache while the larger operand streams past it in thin slices. The next slice is
// prefetched during the arithmetic on this one, so the memory and the multipliers work at once.
// An operand is packed only if the tile could not read it well where it lies.
#include "cpu/vectorized/gemm.h"

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/simd_transpose.h"
#include "cpu/vectorized/tile.h"

namespace glass::cpu {
namespace {

using simd::lanes;
using simd::Vec;

constexpr int64_t cache_line = 64;

constexpr int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

// The length of the fewest even pieces, of at most about `limit`, that cover `count`.
constexpr int64_t even_piece(int64_t count, int64_t limit, int64_t multiple) {
  return count <= limit ? count : round_up(divide_up(count, divide_up(count, limit)), multiple);
}

// Brings a block of a matrix into the second-level cache, a few lines at each step.
class Prefetcher {
 public:
  Prefetcher() = default;

  template <class T>
  Prefetcher(Matrix<const T> block, int64_t rows, int64_t columns, int64_t steps) {
    if (block.column_stride != 1 && block.row_stride != 1) return;
    const bool by_rows = block.column_stride == 1;
    run_ = reinterpret_cast<const char*>(block.data);
    runs_left_ = by_rows ? rows : columns;
    run_bytes_ = (by_rows ? columns : rows) * sizeof(T);
    run_stride_ = (by_rows ? block.row_stride : block.column_stride) * sizeof(T);
    lines_per_step_ = divide_up(runs_left_ * divide_up(run_bytes_, cache_line), steps);
  }

  [[gnu::always_inline]] void step() {
    if (runs_left_ <= 0) return;
    int64_t offset = offset_;
    for (int64_t line = lines_per_step_; line > 0; --line) {
      __builtin_prefetch(run_ + offset, 0, 2);
      offset += cache_line;
      if (offset < run_bytes_) continue;
      offset = 0;
      run_ += run_stride_;
      if (--runs_left_ == 0) break;
    }
    offset_ = offset;
  }

 private:
  const char* run_ = nullptr;
  int64_t offset_ = 0;
  int64_t runs_left_ = 0;
  int64_t run_bytes_ = 0;
  int64_t run_stride_ = 0;
  int64_t lines_per_step_ = 0;
};

constexpr int64_t depth_per_prefetch = 32;

// Sums one tile over the whole depth, prefetching as it goes.
template <class T, int Rows, int Vectors>
[[gnu::always_inline]] inline void accumulate(Tile<T, Rows, Vectors>& tile, const Gemm<T>& product,
                                              const T* b, Prefetcher& prefetcher) {
  const int64_t a_step = product.a.column_stride;
  const int64_t b_step = product.b.row_stride;
  const bool packed = Rows == tile_rows && Vectors == tile_vectors && a_step == 1 &&
                      b_step == tile_columns<T>;
  const T* a_rows[Rows];
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) a_rows[row] = &product.a(row, 0);
  for (int64_t left = product.depth;; left -= depth_per_prefetch) {
    prefetcher.step();
    if (packed && left >= depth_per_prefetch) {
      tile.accumulate_packed(a_rows, b, depth_per_prefetch);
    } else {
      tile.accumulate(a_rows, a_step, b, b_step, lesser(left, depth_per_prefetch));
    }
    if (left <= depth_per_prefetch) return;
#pragma GCC unroll 8
    for (const T*& row : a_rows) row += depth_per_prefetch * a_step;
    b += depth_per_prefetch * b_step;
  }
}

// Computes a strip of c that is one tile high and a whole number of tiles wide. The panels of b
// are given as its batch.
template <class T, int Rows, int Vectors>
void multiply_strip(const Gemm<T>& strip, Prefetcher& prefetcher) {
  constexpr int width = Vectors * lanes<T>;
  const T* b = strip.b.data;
  for (int64_t left = 0; left < strip.columns; left += width, b += strip.b.batch_stride) {
    T* c = strip.c.data + left;
    Tile<T, Rows, Vectors> tile;
    tile.for_each([&](int row, int column, Vec<T>) {
      if (column * sizeof(T) % cache_line != 0) return;
      __builtin_prefetch(c + row * strip.c.row_stride + column, 1);
    });
    accumulate(tile, strip, b, prefetcher);

    if (strip.alpha != 1) tile.for_each([&](int, int, Vec<T>& sum) { sum *= strip.alpha; });
    if (strip.addend.data != nullptr) {
      const T* addend = strip.addend.data + left;
      const Vec<T> beta = simd::splat(strip.beta);
      tile.for_each([&](int row, int column, Vec<T>& sum) {
        sum = simd::fma(beta, simd::load(addend + row * strip.addend.row_stride + column), sum);
      });
    }
    tile.for_each([&](int row, int column, Vec<T> sum) {
      simd::store(c + row * strip.c.row_stride + column, sum);
    });
  }
}

template <class T>
using StripKernel = void (*)(const Gemm<T>&, Prefetcher&);

// The kernel for tiles of 1, 2, 4 or 6 rows.
template <class T, int Vectors = tile_vectors>
StripKernel<T> strip_kernel(int64_t rows, int64_t vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return strip_kernel<T, Vectors - 1>(rows, vectors);
  }
  static constexpr StripKernel<T> kernels[] = {
      multiply_strip<T, 1, Vectors>, multiply_strip<T, 2, Vectors>, multiply_strip<T, 4, Vectors>,
      multiply_strip<T, 6, Vectors>};
  return kernels[rows / 2];
}

// Eight rows go as four and four, since a tile of two cannot keep the multipliers busy.
constexpr int64_t next_tile_height(int64_t rows_left) {
  if (rows_left >= tile_rows) return rows_left == 8 ? 4 : tile_rows;
  return rows_left >= 4 ? 4 : lesser(rows_left, 2);
}

// Copies a block, and fills each row of the copy with zeros up to a whole vector.
template <class T>
[[gnu::noinline]] void pack(Matrix<const T> source, int64_t rows, int64_t columns, T* target,
                            int64_t target_stride) {
  const int64_t whole = columns / lanes<T> * lanes<T>;
  for (int64_t row = 0; row < rows && whole < columns; ++row) {
    simd::store(target + row * target_stride + whole, Vec<T>{});
  }
  if (source.column_stride == 1 && columns == tile_columns<T>) {
    for (int64_t row = 0; row < rows; ++row, target += target_stride) {
      const T* from = source.data + row * source.row_stride;
#pragma GCC unroll 4
      for (int i = 0; i < tile_columns<T>; i += lanes<T>) simd::store(target + i, simd::load(from + i));
    }
  } else if (source.column_stride == 1) {
    for (int64_t row = 0; row < rows; ++row, target += target_stride) {
      const T* from = source.data + row * source.row_stride;
      for (int64_t i = 0; i < whole; i += lanes<T>) simd::store(target + i, simd::load(from + i));
      if (whole < columns) simd::store(target + whole, simd::load(from + whole, columns - whole));
    }
  } else if (source.row_stride == 1) {
    simd::transpose_matrix(source.data, source.column_stride, target, target_stride, columns, rows);
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; ++i) target[row * target_stride + i] = source(row, i);
    }
  }
}

// A tile whose last vector sticks out of c is computed aside, by the same arithmetic.
template <class T>
void multiply_ragged_tile(Gemm<T> tile, Prefetcher& prefetcher) {
  alignas(cache_line) T aside[tile_rows * tile_columns<T>];
  const Matrix<T> c = tile.c;
  tile.c = {aside, tile_columns<T>};
  if (tile.addend.data != nullptr) {
    pack(tile.addend, tile.rows, tile.columns, aside, tile_columns<T>);
    tile.addend = tile.c;
  }
  strip_kernel<T>(tile.rows, divide_up(tile.columns, lanes<T>))(tile, prefetcher);
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t i = 0; i < tile.columns; i += lanes<T>) {
      simd::store(&c(row, i), simd::load(&tile.c(row, i)), tile.columns - i);
    }
  }
}

// A block of b as a batch of panels of a tile's width, and a narrower last one.
template <class T>
struct Panels {
  Matrix<const T> whole;
  Matrix<const T> last;
};

// Covers a block of c with strips.
template <class T>
void multiply_block(const Gemm<T>& block, const Panels<T>& panels, Prefetcher& prefetcher) {
  const int64_t last_columns = block.columns % tile_columns<T>;
  const int64_t whole_columns = block.columns - last_columns;
  Gemm<T> strip = block;
  const auto aim = [&](int64_t row, int64_t column, int64_t columns, const Matrix<const T>& b) {
    strip.columns = columns;
    strip.b = b;
    strip.c.data = &block.c(row, column);
    if (block.addend.data != nullptr) strip.addend.data = &block.addend(row, column);
  };
  for (int64_t row = 0; row < block.rows; row += strip.rows) {
    strip.rows = next_tile_height(block.rows - row);
    strip.a.data = &block.a(row, 0);
    if (whole_columns > 0) {
      aim(row, 0, whole_columns, panels.whole);
      strip_kernel<T>(strip.rows, tile_vectors)(strip, prefetcher);
    }
    if (last_columns == 0) continue;
    aim(row, whole_columns, last_columns, panels.last);
    if (last_columns % lanes<T> == 0) {
      strip_kernel<T>(strip.rows, last_columns / lanes<T>)(strip, prefetcher);
    } else {
      multiply_ragged_tile(strip, prefetcher);
    }
  }
}

// How one product is cut into blocks. See Note [One operand stays, the other streams].
struct Blocking {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool a_stays;
  bool pack_a;
  bool pack_b;
  bool prefetch;
};

template <class T>
Blocking choose_blocking(const Gemm<T>& product, bool few_rows) {
  constexpr int64_t slice_rows = 48;  // whole tiles, and whole vectors to transpose
  constexpr int64_t slice_columns = 64;
  // Rows that are further apart than this compete for too few sets of the first-level cache.
  constexpr int64_t near = 512 / sizeof(T);
  const int64_t cache = level2_cache_bytes() / static_cast<int64_t>(sizeof(T));
  const Matrix<const T>& a = product.a;
  const Matrix<const T>& b = product.b;
  const bool a_is_near = a.row_stride <= near && a.column_stride <= near;
  const bool b_is_near = b.column_stride == 1 && b.row_stride <= near;

  Blocking blocking{};
  if (few_rows && b.column_stride == 1 && !b_is_near) {
    blocking = {.rows = product.rows,
                .columns = even_piece(product.columns, 1024, tile_columns<T>),
                .depth = lesser(product.depth, 16),
                .a_stays = true,
                .pack_a = false,
                .pack_b = false,
                .prefetch = true};
    return blocking;
  }
  blocking.depth = even_piece(product.depth, level2_cache_bytes() >= 1 << 20 ? 512 : 256, 32);
  const int64_t staying = lesser(cache / 2 / blocking.depth, 2048);
  blocking.a_stays = product.rows < product.columns;
  if (blocking.a_stays) {
    // A shallow product is bound by writing c, which wider slices do in longer runs.
    const int64_t width = slice_columns * divide_up(256, blocking.depth);
    blocking.rows = even_piece(product.rows, staying, slice_rows);
    blocking.columns = lesser(product.columns, width);
  } else {
    blocking.rows = lesser(product.rows, slice_rows);
    blocking.columns = even_piece(product.columns, staying, tile_columns<T>);
  }
  const bool a_is_crowded =
      blocking.a_stays && a.row_stride > blocking.depth && blocking.rows * a.row_stride > cache / 2;
  blocking.pack_a = !a_is_near && (a.column_stride != 1 || a_is_crowded);
  blocking.pack_b = !b_is_near;
  const int64_t streamed = product.depth * (blocking.a_stays ? product.columns : product.rows);
  blocking.prefetch = streamed > cache / 8;
  return blocking;
}

// Runs one product through its blocks, packing them into the given memory.
template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const Gemm<T>& product, const Blocking& blocking, T* packed_a, T* packed_b)
      : product_(product), blocking_(blocking), packed_a_(packed_a), packed_b_(packed_b) {}

  // An odd number of cache lines, so that the rows fall into different sets.
  static int64_t packed_a_stride(int64_t depth) {
    constexpr int64_t line = cache_line / sizeof(T);
    return (divide_up(depth, line) | 1) * line;
  }

  void run() {
    Gemm<T> block = product_;
    Panels<T> panels;
    for (Position at; at.k < product_.depth; at = after(at)) {
      block.rows = lesser(product_.rows - at.row, blocking_.rows);
      block.columns = lesser(product_.columns - at.column, blocking_.columns);
      block.depth = lesser(product_.depth - at.k, blocking_.depth);
      if (!blocking_.a_stays || at.column == 0) block.a = prepare_a(at, block);
      if (blocking_.a_stays || at.row == 0) panels = prepare_b(at, block);
      block.c = product_.c.from(at.row, at.column);
      block.addend = at.k == 0 ? product_.addend.from(at.row, at.column) : block.c;
      block.beta = at.k == 0 ? product_.beta : 1;
      Prefetcher prefetcher = prefetcher_for(after(at), block);
      multiply_block(block, panels, prefetcher);
    }
  }

 private:
  struct Position {
    int64_t row = 0;
    int64_t column = 0;
    int64_t k = 0;
  };

  // The streaming operand moves fastest, then the one that stays, then the depth.
  Position after(Position at) const {
    const auto wraps = [](int64_t& index, int64_t step, int64_t count) {
      index = index + step < count ? index + step : 0;
      return index == 0;
    };
    const auto row_wraps = [&] { return wraps(at.row, blocking_.rows, product_.rows); };
    const auto column_wraps = [&] { return wraps(at.column, blocking_.columns, product_.columns); };
    if (blocking_.a_stays ? column_wraps() && row_wraps() : row_wraps() && column_wraps()) {
      at.k += blocking_.depth;
    }
    return at;
  }

  Matrix<const T> prepare_a(Position at, const Gemm<T>& block) const {
    const Matrix<const T> source = product_.a.from(at.row, at.k);
    if (!blocking_.pack_a) return source;
    pack(source, block.rows, block.depth, packed_a_, packed_a_stride(block.depth));
    return {packed_a_, packed_a_stride(block.depth)};
  }

  Panels<T> prepare_b(Position at, const Gemm<T>& block) const {
    constexpr int64_t width = tile_columns<T>;
    const Matrix<const T> source = product_.b.from(at.k, at.column);
    const Matrix<const T> packed{packed_b_, width, 1, block.depth * width};
    const int64_t whole_panels = block.columns / width;
    if (!blocking_.pack_b) {
      const Matrix<const T> last = source.from(0, whole_panels * width);
      const Matrix<const T> whole{source.data, source.row_stride, 1, width};
      if (block.columns % lanes<T> == 0) return {whole, last};
      // A ragged panel is packed even so, or the tile would read past the end of b.
      pack(last, block.depth, block.columns % width, packed_b_, width);
      return {whole, packed};
    }
    // Rows are read in bands that cross all panels, so that memory is read in long runs.
    const int64_t band = source.column_stride == 1 ? 16 : block.depth;
    for (int64_t k = 0; k < block.depth; k += band) {
      for (int64_t column = 0; column < block.columns; column += width) {
        pack(source.from(k, column), lesser(block.depth - k, band),
             lesser(block.columns - column, width), packed_b_ + column * block.depth + k * width,
             width);
      }
    }
    return {packed, packed.from(0, 0, whole_panels)};
  }

  // Spreads the fetching of the slice at `next` over the tiles of `block`.
  Prefetcher prefetcher_for(Position next, const Gemm<T>& block) const {
    if (!blocking_.prefetch || next.k >= product_.depth) return {};
    const int64_t depth = lesser(product_.depth - next.k, blocking_.depth);
    const int64_t steps = divide_up(block.rows, tile_rows) *
                          divide_up(block.columns, tile_columns<T>) *
                          divide_up(block.depth, depth_per_prefetch);
    if (blocking_.a_stays) {
      const int64_t columns = lesser(product_.columns - next.column, blocking_.columns);
      return {product_.b.from(next.k, next.column), depth, columns, steps};
    }
    const int64_t rows = lesser(product_.rows - next.row, blocking_.rows);
    return {product_.a.from(next.row, next.k), rows, depth, steps};
  }

  const Gemm<T>& product_;
  const Blocking& blocking_;
  T* packed_a_;
  T* packed_b_;
};

template <class T>
void multiply_batches(const Gemm<T>& product, const Blocking& blocking, T* packed_a, T* packed_b) {
  for (int64_t batch = 0; batch < product.batches; ++batch) {
    const Gemm<T> single = product.batch(batch);
    BlockedProduct<T>(single, blocking, packed_a, packed_b).run();
  }
}

// Dot products of `Rows` rows of a with up to four columns of b, which are at the top left.
constexpr int dot_columns = 4;
constexpr int dot_rows = simd::register_count == 32 ? 4 : 3;

template <class T, int Rows>
void multiply_by_dots(const Gemm<T>& product) {
  const T* b_columns[dot_columns];
#pragma GCC unroll 4
  for (int j = 0; j < dot_columns; ++j)
    b_columns[j] = &product.b(0, lesser(j, product.columns - 1));
  const int64_t ahead = dot_columns * product.b.column_stride;

  Vec<T> sums[Rows][dot_columns] = {};
  const auto accumulate = [&](int64_t k, const auto& load) __attribute__((always_inline)) {
    Vec<T> a[Rows];
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) a[i] = load(product.a.data + i * product.a.row_stride + k);
#pragma GCC unroll 4
    for (int j = 0; j < dot_columns; ++j) {
      __builtin_prefetch(b_columns[j] + ahead + k, 0, 2);
      const Vec<T> b = load(b_columns[j] + k);
#pragma GCC unroll 4
      for (int i = 0; i < Rows; ++i) sums[i][j] = simd::fma(a[i], b, sums[i][j]);
    }
  };
  const int64_t ragged = product.depth % lanes<T>;
  const int64_t whole = product.depth - ragged;
  if (ragged > 0) accumulate(whole, [&](const T* from) { return simd::load(from, ragged); });
  for (int64_t k = 0; k < whole; k += lanes<T>) {
    accumulate(k, [](const T* from) { return simd::load(from); });
  }

  T totals[Rows][dot_columns];
#pragma GCC unroll 16
  for (int i = 0; i < Rows * dot_columns; ++i) {
    totals[i / dot_columns][i % dot_columns] =
        simd::sum_lanes(sums[i / dot_columns][i % dot_columns]);
  }
  for (int i = 0; i < Rows; ++i) {
    for (int64_t j = 0; j < product.columns; ++j) {
      const T addend = product.addend.data != nullptr ? product.beta * product.addend(i, j) : 0;
      product.c(i, j) = product.alpha * totals[i][j] + addend;
    }
  }
}

template <class T, int Rows = dot_rows>
void multiply_rows_by_dots(const Gemm<T>& product) {
  if constexpr (Rows > 1) {
    if (product.rows < Rows) return multiply_rows_by_dots<T, Rows - 1>(product);
  }
  multiply_by_dots<T, Rows>(product);
}

}  // namespace

template <Isa isa, class T>
void GemmKernels<isa, T>::by_tiles(const Gemm<T>& product, bool few_rows) {
  const Blocking blocking = choose_blocking(product, few_rows);
  const int64_t a_size =
      blocking.pack_a ? blocking.rows * BlockedProduct<T>::packed_a_stride(blocking.depth) : 0;
  const int64_t ragged_columns = product.columns % lanes<T> != 0 ? tile_columns<T> : 0;
  const int64_t b_size =
      blocking.depth *
      (blocking.pack_b ? round_up(blocking.columns, tile_columns<T>) : ragged_columns);
  constexpr int64_t stack_size = 16384 / sizeof(T);
  if (a_size + b_size <= stack_size) {
    alignas(cache_line) T packed[stack_size];
    multiply_batches(product, blocking, packed, packed + a_size);
  } else {
    const Scratch<T> packed(a_size + b_size);
    multiply_batches(product, blocking, packed.data(), packed.data() + a_size);
  }
}

template <Isa isa, class T>
void GemmKernels<isa, T>::by_dots(const Gemm<T>& product) {
  // Each lane adds up at most 256 products before they are added to c.
  const int64_t block_depth = even_piece(product.depth, 256 * lanes<T>, lanes<T>);
  for (int64_t batch = 0; batch < product.batches; ++batch) {
    Gemm<T> tile = product;
    for (int64_t column = 0; column < product.columns; column += dot_columns) {
      tile.columns = lesser(product.columns - column, dot_columns);
      for (int64_t k = 0; k < product.depth; k += block_depth) {
        tile.depth = lesser(product.depth - k, block_depth);
        tile.b = product.b.from(k, column, batch);
        tile.beta = k == 0 ? product.beta : 1;
        for (int64_t row = 0; row < product.rows; row += dot_rows) {
          tile.rows = lesser(product.rows - row, dot_rows);
          tile.a = product.a.from(row, k, batch);
          tile.c = product.c.from(row, column, batch);
          tile.addend = k == 0 ? product.addend.from(row, column, batch) : tile.c;
          multiply_rows_by_dots(tile);
        }
      }
    }
  }
}

template struct GemmKernels<this_isa, float>;
template struct GemmKernels<this_isa, double>;

}  // namespace glass::cpu
