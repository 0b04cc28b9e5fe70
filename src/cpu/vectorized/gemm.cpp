// The matrix product on one thread: cache blocking and packing around the register tile.
//
// Note [One operand stays, the other streams]
// The sum is cut into blocks of depth. Within one, a block of the smaller operand stays in the
// second-level cache while the larger operand streams past it in thin slices. The next slice is
// prefetched during the arithmetic on this one, so the memory and the multipliers work at once.
// An operand is packed only if the tile could not read it well where it lies.
#include "cpu/vectorized/gemm.h"

#include "core/allocator.h"
#include "cpu/vectorized/gemm_strips.h"

namespace glass::cpu {
namespace {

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
    GemmKernels<this_isa, T>::pack_panels(source, block.depth, block.columns, packed_b_);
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
Matrix<const T> GemmKernels<isa, T>::pack_panels(Matrix<const T> b, int64_t depth, int64_t columns,
                                                 T* target) {
  constexpr int64_t width = tile_columns<T>;
  // Rows are read in bands that cross all panels, so that memory is read in long runs.
  const int64_t band = b.column_stride == 1 ? 16 : depth;
  for (int64_t k = 0; k < depth; k += band) {
    for (int64_t column = 0; column < columns; column += width) {
      pack(b.from(k, column), lesser(depth - k, band), lesser(columns - column, width),
           target + column * depth + k * width, width);
    }
  }
  return {target, width, 1, depth * width};
}

template <Isa isa, class T>
void GemmKernels<isa, T>::by_panels(const Gemm<T>& product) {
  Prefetcher idle;
  multiply_block(product, {product.b, product.b.from(0, 0, product.columns / tile_columns<T>)},
                 idle);
}

template struct GemmKernels<this_isa, float>;
template struct GemmKernels<this_isa, double>;

}  // namespace glass::cpu
