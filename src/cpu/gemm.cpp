// Plans a matrix product: which way round to compute it, by which kernel, and on which threads.
// Only the sizes and strides decide how a sum is cut; see Note [Same bits at any thread count].
#include "cpu/gemm.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/vectorized/gemm.h"

namespace glass::cpu {
namespace {

// Up to this many rows, reading b takes longer than the arithmetic, so b is never packed.
constexpr int64_t few = 12;
// A shorter dot product does not repay adding up its lanes.
constexpr int64_t shortest_dot = 32;
// Up to this many multiplications are done before a tile could be set up.
constexpr int64_t tiny = 64;
// A single row's product with a larger b needs that b prefetched, and its sums cut into blocks.
constexpr int64_t longest_one_row = 512;
constexpr int64_t widest_vector = 16;
// What it costs to fetch an element of an operand, in multiplications.
constexpr double fetch_cost = 12;

enum class Method : unsigned char { Plain, Tiles, TilesOfFewRows, Dots, OneDot, OneRow };

// (a b)ᵀ = bᵀ aᵀ
template <class T>
Gemm<T> transposed(const Gemm<T>& product) {
  Gemm<T> result = product;
  result.rows = product.columns;
  result.columns = product.rows;
  result.a = product.b.transposed();
  result.b = product.a.transposed();
  result.c = product.c.transposed();
  result.addend = product.addend.transposed();
  return result;
}

// A dimension of size 1 may have any stride. Calling it 1 opens the fast paths.
template <class T>
void tidy_strides(Matrix<T>& matrix, int64_t rows, int64_t columns) {
  if (rows == 1) matrix.row_stride = 1;
  if (columns == 1) matrix.column_stride = 1;
}

// Vectors run along the columns, so those should be many, and adjacent in c.
template <class T>
bool is_better_transposed(const Gemm<T>& product) {
  if (product.columns <= few && product.columns < product.rows) {
    const bool suits_dots =
        product.a.column_stride == 1 && (product.depth >= shortest_dot || product.columns <= 2);
    const bool suits_tiles = product.a.row_stride == 1 && product.depth >= 2 * product.columns;
    if (suits_dots || suits_tiles) return true;
  }
  return product.rows > few && product.c.column_stride != 1 && product.c.row_stride == 1;
}

template <class T>
Method choose_method(const Gemm<T>& product) {
  const bool is_dot = product.rows == 1 && product.columns == 1 && product.a.column_stride == 1 &&
                      product.b.row_stride == 1;
  if (is_dot) return Method::OneDot;
  if (product.rows == 1 && product.b.column_stride == 1 && product.b.row_stride >= widest_vector &&
      product.columns <= longest_one_row && product.depth <= longest_one_row) {
    return Method::OneRow;
  }
  if (product.depth <= tiny / product.rows / product.columns) return Method::Plain;
  if (product.rows > few) return Method::Tiles;
  // For a row or two, even short dot products cost less than transposing b.
  const bool barely_used = product.rows <= 2 && product.b.column_stride != 1;
  const bool dots = product.b.row_stride == 1 && (product.depth >= shortest_dot || barely_used);
  return dots ? Method::Dots : Method::TilesOfFewRows;
}

// Calls `visit(row, column)` for each element of a matrix.
template <class Visit>
void for_each_element(int64_t rows, int64_t columns, const Visit& visit) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) visit(row, column);
  }
}

// c = sums + beta * addend, for one product.
template <class T>
void finish(const Gemm<T>& product, Matrix<const T> sums) {
  for_each_element(product.rows, product.columns, [&](int64_t i, int64_t j) {
    const T addend = product.addend.data != nullptr ? product.beta * product.addend(i, j) : 0;
    product.c(i, j) = sums(i, j) + addend;
  });
}

// The batch is the inner loop, since it is the only one that may be long.
template <class T>
void multiply_plainly(const Gemm<T>& product) {
  constexpr int64_t chunk = 32;
  for (int64_t first = 0; first < product.batches; first += chunk) {
    const Gemm<T> part = product.batch(first, std::min(chunk, product.batches - first));
    for_each_element(part.rows, part.columns, [&](int64_t i, int64_t j) {
      const Matrix<const T> a = part.a.from(i, 0);
      const Matrix<const T> b = part.b.from(0, j);
      const Matrix<const T> addend = part.addend.from(i, j);
      T* c = &part.c(i, j);
      for (int64_t n = 0; n < part.batches; ++n) {
        const T* row = a.data + n * a.batch_stride;
        const T* column = b.data + n * b.batch_stride;
        T sum = 0;
        for (int64_t k = 0; k < part.depth; ++k) {
          sum += row[k * a.column_stride] * column[k * b.row_stride];
        }
        c[n * part.c.batch_stride] =
            part.alpha * sum +
            (addend.data != nullptr ? part.beta * addend.data[n * addend.batch_stride] : 0);
      }
    });
  }
}

template <class T>
void run_kernel(const Gemm<T>& product, Method method) {
  with_isa([&]<Isa isa>() {
    if (method == Method::Dots) return GemmKernels<isa, T>::by_dots(product);
    if (method == Method::OneDot) return GemmKernels<isa, T>::by_one_dot(product);
    if (method == Method::OneRow) return GemmKernels<isa, T>::by_one_row(product);
    GemmKernels<isa, T>::by_tiles(product, method == Method::TilesOfFewRows);
  });
}

// Computes a product on this thread, going through a copy of whatever its kernel cannot address.
template <class T>
void run_here(const Gemm<T>& product, Method method) {
  if (method == Method::Plain) return multiply_plainly(product);
  const bool dots = method == Method::Dots;
  const bool copy_a = dots && product.a.column_stride != 1;
  const bool copy_c = !dots && product.c.column_stride != 1;
  const bool copy_addend =
      !dots && product.addend.data != nullptr && product.addend.column_stride != 1;
  if (!copy_a && !copy_c && !copy_addend) return run_kernel(product, method);

  const int64_t width = copy_a ? product.depth : (copy_c ? product.columns : 0);
  const Scratch<T> memory(product.rows * width);
  const Matrix<T> copy{memory.data(), width};
  for (int64_t batch = 0; batch < product.batches; ++batch) {
    const Gemm<T> single = product.batch(batch);
    Gemm<T> direct = single;
    if (copy_a) {
      for_each_element(single.rows, width,
                       [&](int64_t i, int64_t k) { copy(i, k) = single.a(i, k); });
      direct.a = copy;
    } else if (copy_c) {
      direct.c = copy;
      direct.addend = {};
    } else {
      for_each_element(single.rows, single.columns,
                       [&](int64_t i, int64_t j) { single.c(i, j) = single.addend(i, j); });
      direct.addend = single.c;
    }
    run_kernel(direct, method);
    if (copy_c) finish<T>(single, copy);
  }
}

// The time that a part of c takes for each step of depth, in multiplications.
double cost_of(int64_t rows, int64_t columns) {
  return static_cast<double>(rows) * static_cast<double>(columns) +
         fetch_cost * static_cast<double>(rows + columns);
}

// How many threads have enough to do: a few microseconds of work each.
template <class T>
int64_t useful_threads(const Gemm<T>& product) {
  const double vector_bytes = active_isa() == Isa::Avx512 ? 64 : 32;
  const double vector_operations = cost_of(product.rows, product.columns) *
                                   static_cast<double>((product.depth + 8) * product.batches) *
                                   sizeof(T) / vector_bytes;
  return static_cast<int64_t>(std::clamp<double>(vector_operations / 32768, 1, thread_count()));
}

// The size of the part of c that one task computes.
struct Part {
  int64_t rows;
  int64_t columns;
};

// Tasks share nothing, not even packed operands, so they never wait for each other. The price is
// that each fetches its own, which the squarest parts keep lowest. Rows are cut when it is all the
// same, since the ops before and after a product cut their work that way.
Part choose_part(int64_t rows, int64_t columns, int64_t batches, int64_t threads) {
  Part best{rows, columns};
  double best_time = cost_of(rows, columns) * static_cast<double>(divide_up(batches, threads));
  for (const int64_t parts : {divide_up(threads, batches), threads}) {
    for (int64_t across = 1; across <= parts; ++across) {
      const Part part{std::min(rows, round_up(divide_up(rows, parts / across), 2)),
                      std::min(columns, round_up(divide_up(columns, across), 16))};
      const int64_t tasks = batches * divide_up(rows, part.rows) * divide_up(columns, part.columns);
      const double time =
          cost_of(part.rows, part.columns) * static_cast<double>(divide_up(tasks, threads));
      if (time < 0.99 * best_time) {
        best = part;
        best_time = time;
      }
    }
  }
  // Smaller parts, while they cost next to nothing, let a fast thread help one that is held up.
  for (int halvings = 0; halvings < 2; ++halvings) {
    int64_t& longer = best.rows >= best.columns ? best.rows : best.columns;
    if (longer < 1024) break;
    longer = round_up(divide_up(longer, 2), 16);
  }
  return best;
}

template <class T>
void run_in_parallel(const Gemm<T>& product, Method method) {
  const int64_t threads = useful_threads(product);
  if (threads == 1) return run_here(product, method);
  if (product.batches >= 8 * threads) {
    return parallel_for(product.batches, 1, [&](int64_t begin, int64_t end) {
      run_here(product.batch(begin, end - begin), method);
    });
  }
  const Part size = choose_part(product.rows, product.columns, product.batches, threads);
  const int64_t down = divide_up(product.rows, size.rows);
  const int64_t across = divide_up(product.columns, size.columns);
  parallel_tasks(product.batches * down * across, [&](int64_t task) {
    const int64_t row = task / across % down * size.rows;
    const int64_t column = task % across * size.columns;
    Gemm<T> part = product.batch(task / (across * down));
    part.rows = std::min(size.rows, product.rows - row);
    part.columns = std::min(size.columns, product.columns - column);
    part.a = part.a.from(row, 0);
    part.b = part.b.from(0, column);
    part.c = part.c.from(row, column);
    part.addend = part.addend.from(row, column);
    run_here(part, method);
  });
}

// A small c with long sums is shared out better by cutting the sums.
template <class T>
int64_t depth_pieces(const Gemm<T>& product) {
  if (product.batches > 1 || product.rows * product.columns > 65536) return 1;
  const int64_t side = std::max(product.rows, product.columns);
  const int64_t shortest = std::max({4 * side, int64_t{256}, 16384 / side});
  const auto pieces = static_cast<uint64_t>(std::clamp<int64_t>(product.depth / shortest, 1, 64));
  return static_cast<int64_t>(std::bit_floor(pieces));
}

template <class T>
void run_in_depth_pieces(const Gemm<T>& product, Method method, int64_t pieces) {
  const int64_t size = product.rows * product.columns;
  const int64_t length = round_up(divide_up(product.depth, pieces), 16);
  pieces = divide_up(product.depth, length);
  const Scratch<T> partial_sums(pieces * size);
  parallel_tasks(pieces, [&](int64_t piece) {
    Gemm<T> part = product;
    part.depth = std::min(length, product.depth - piece * length);
    part.a = product.a.from(0, piece * length);
    part.b = product.b.from(piece * length, 0);
    part.c = {&partial_sums[piece * size], product.columns};
    part.addend = {};
    run_here(part, method);
  });

  // Adding up the pieces is itself a product: a row of ones times a matrix, for each row of c.
  const T one = 1;
  Gemm<T> total = product;
  total.batches = product.rows;
  total.rows = 1;
  total.depth = pieces;
  total.alpha = 1;
  total.a = {&one, 0, 0};
  total.b = {partial_sums.data(), size, 1, product.columns};
  total.c.batch_stride = product.c.row_stride;
  total.addend.batch_stride = product.addend.row_stride;
  run_in_parallel(total, Method::TilesOfFewRows);
}

}  // namespace

int64_t level2_cache_bytes() {
  static const int64_t bytes = [] {
    int64_t reported = 0;
#if defined(_SC_LEVEL2_CACHE_SIZE)
    reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return reported > 0 ? std::clamp<int64_t>(reported, 256 << 10, 2 << 20) : 512 << 10;
  }();
  return bytes;
}

template <class T>
void gemm(const Gemm<T>& request) {
  if (request.rows == 0 || request.columns == 0 || request.batches == 0) return;
  Gemm<T> product = request;
  if (product.beta == 0) product.addend = {};
  if (product.depth == 0 || product.alpha == 0) {
    const T zero = 0;
    for (int64_t i = 0; i < product.batches; ++i) finish<T>(product.batch(i), {&zero, 0, 0});
    return;
  }
  tidy_strides(product.a, product.rows, product.depth);
  tidy_strides(product.b, product.depth, product.columns);
  tidy_strides(product.c, product.rows, product.columns);
  tidy_strides(product.addend, product.rows, product.columns);
  if (is_better_transposed(product)) product = transposed(product);

  const Method method = choose_method(product);
  const int64_t pieces = depth_pieces(product);
  if (pieces > 1) return run_in_depth_pieces(product, method, pieces);
  run_in_parallel(product, method);
}

template void gemm(const Gemm<float>&);
template void gemm(const Gemm<double>&);

}  // namespace glass::cpu
