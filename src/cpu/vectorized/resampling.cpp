// The inner loops of resampling. See Note [Resizing is a matrix for each axis].
#include "cpu/vectorized/resampling.h"

#include "core/allocator.h"
#include "cpu/simd.h"
#include "cpu/vectorized/pooling.h"

namespace glass::cpu {
namespace {

using simd::lanes;
using simd::load;
using simd::splat;
using simd::store;
using simd::Vec;

constexpr int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t greater(int64_t a, int64_t b) { return a > b ? a : b; }

// `Count` vectors of one output, of which each has `width` lanes in use. `tap(k)` points at the
// elements that the run's k-th weight applies to.
template <int Count, class W, class Tap>
[[gnu::always_inline]] inline void blend_vectors(const W* weights, int64_t taps, int fraction_bits,
                                                 const Tap& tap, int64_t at, W* target,
                                                 int64_t width = lanes<W>) {
  Vec<W> sums[Count] = {};
  for (int64_t k = 0; k < taps; ++k) {
    const Vec<W> weight = splat(weights[k]);
    const W* source = tap(k) + at;
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) {
      const Vec<W> value = load(source + i * lanes<W>, width);
      if constexpr (std::is_integral_v<W>) {
        sums[i] += weight * value;
      } else {
        sums[i] = simd::fma(weight, value, sums[i]);
      }
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < Count; ++i) {
    if constexpr (std::is_integral_v<W>) {
      const Vec<W> rounded = (sums[i] + (1 << fraction_bits >> 1)) >> fraction_bits;
      sums[i] = simd::min(simd::max(rounded, Vec<W>{}), splat<W>(255));
    }
    store(target + at + i * lanes<W>, sums[i], width);
  }
}

// One output of `length` elements.
template <class W, class Tap>
[[gnu::always_inline]] inline void blend(const AxisTaps<W>& taps, const TapRun run, const Tap& tap,
                                         W* target, int64_t length) {
  constexpr int64_t size = lanes<W>;
  const W* weights = taps.weights + run.weights;
  const int bits = taps.fraction_bits;
  if (length < size) return blend_vectors<1>(weights, run.count, bits, tap, 0, target, length);
  if (length == 3 * size) return blend_vectors<3>(weights, run.count, bits, tap, 0, target);
  int64_t at = 0;
  for (; at + 4 * size <= length; at += 4 * size) {
    blend_vectors<4>(weights, run.count, bits, tap, at, target);
  }
  for (; at < length; at += size) {
    blend_vectors<1>(weights, run.count, bits, tap, lesser(at, length - size), target);
  }
}

// Resizes the width of a few rows at a time.
template <class T>
class RowResizer {
 public:
  using W = Blended<T>;
  static constexpr bool takes_bytes = std::is_same_v<T, uint8_t>;

  RowResizer(const AxisTaps<W>& taps, int64_t channels)
      : rows_at_once(takes_bytes || channels < lanes<W> ? lanes<W> : 1),
        taps_(taps),
        channels_(channels),
        piece_(greater(16, 384 / channels * lesser(taps.inputs, taps.outputs) / taps.inputs)),
        words_(takes_bytes ? (most_inputs() * channels + 3) / 4 : 0),
        buffer_(rows_at_once > 1 ? ((piece_ + most_inputs()) * channels + 2 * words_ + 3) * lanes<W>
                                 : 0) {}

  [[gnu::noinline]] void run(const T* source, W* target, int64_t rows) const {
    if constexpr (!takes_bytes) {
      if (rows_at_once == 1) return blend_pixels(0, taps_.outputs, source, 0, target, channels_);
      if (rows == 1) return blend_elements(source, target);
    }
    // Pieces of the rows are short enough to stay in the first cache while they are transposed.
    W* blended = buffer_.data();
    W* columns = blended + (piece_ * channels_ + 2 * words_) * lanes<W>;
    for (int64_t begin = 0; begin < taps_.outputs; begin += piece_) {
      const int64_t end = lesser(begin + piece_, taps_.outputs);
      const int64_t first = taps_.runs[begin].first;
      to_columns(source + first * channels_, rows, inputs_of(begin) * channels_, columns);
      blend_pixels(begin, end, columns, first, blended, channels_ * lanes<W>);
      Transposes::pixels_to_planes(bits(blended), (end - begin) * channels_,
                                   bits(target + begin * channels_), taps_.outputs * channels_,
                                   rows);
    }
  }

  const int64_t rows_at_once;

 private:
  using Bits = std::conditional_t<sizeof(W) == 4, float, double>;
  using Transposes = PoolKernels<this_isa, Bits>;
  static Bits* bits(W* elements) { return reinterpret_cast<Bits*>(elements); }

  // Bytes are transposed four at a time, as words, in the room just before `columns`.
  void to_columns(const T* source, int64_t rows, int64_t count, W* columns) const {
    const int64_t source_row = taps_.inputs * channels_;
    if constexpr (takes_bytes) {
      const int64_t words = (count + 3) / 4;
      W* by_column = columns - words * lanes<W>;
      W* by_row = by_column - words * lanes<W>;
      for (int64_t row = 0; row < rows; ++row) {
        __builtin_memcpy(by_row + row * words, source + row * source_row, count);
      }
      Transposes::planes_to_pixels(bits(by_row), words, rows, bits(by_column), words);
      for (int64_t i = 0; i < words; ++i) {
        const Vec<W> word = load(by_column + i * lanes<W>);
#pragma GCC unroll 4
        for (int byte = 0; byte < 4; ++byte) {
          store(columns + (4 * i + byte) * lanes<W>, word >> 8 * byte & 255);
        }
      }
    } else {
      Transposes::planes_to_pixels(source, source_row, rows, columns, count);
    }
  }

  // A lone row has nothing to be transposed with. It uses one lane, so that it rounds alike.
  void blend_elements(const W* source, W* target) const {
    const int64_t channels = channels_;
    for (int64_t i = 0; i < taps_.outputs; ++i) {
      const TapRun run = taps_.runs[i];
      for (int64_t channel = 0; channel < channels; ++channel) {
        Vec<W> sum{};
        for (int64_t k = 0; k < run.count; ++k) {
          sum = simd::fma(splat(taps_.weights[run.weights + k]),
                          splat(source[(run.first + k) * channels + channel]), sum);
        }
        *target++ = sum[0];
      }
    }
  }

  // How many inputs the piece that starts with output `begin` spans.
  int64_t inputs_of(int64_t begin) const {
    const TapRun& last = taps_.runs[lesser(begin + piece_, taps_.outputs) - 1];
    return last.first + last.count - taps_.runs[begin].first;
  }

  int64_t most_inputs() const {
    int64_t most = 0;
    for (int64_t at = 0; at < taps_.outputs; at += piece_) most = greater(most, inputs_of(at));
    return most;
  }

  // `source` points at input number `origin`.
  [[gnu::noinline, gnu::flatten]] void blend_pixels(int64_t begin, int64_t end, const W* source,
                                                    int64_t origin, W* target,
                                                    int64_t pixel) const {
    const AxisTaps<W> taps = taps_;
    const auto loop = [&](int64_t length) {
      for (int64_t i = begin; i < end; ++i, target += length) {
        const W* first = source + (taps.runs[i].first - origin) * length;
        blend(taps, taps.runs[i], [&](int64_t k) { return first + k * length; }, target, length);
      }
    };
    // Planes and RGB pixels get loops of their own, in which the length is a constant.
    if (pixel == lanes<W>) return loop(lanes<W>);
    if (pixel == 3 * lanes<W>) return loop(3 * lanes<W>);
    loop(pixel);
  }

  AxisTaps<W> taps_;
  int64_t channels_;
  int64_t piece_;
  int64_t words_;  // in the bytes of one row of a piece
  Scratch<W> buffer_;
};

// In blocks of a fixed length, which is what the compiler vectorises.
[[gnu::noinline]] void narrow_row(uint8_t* __restrict target, const int32_t* __restrict source,
                                  int64_t count) {
  constexpr int block = simd::register_bytes;
  for (; count >= block; count -= block, target += block, source += block) {
    for (int i = 0; i < block; ++i) target[i] = static_cast<uint8_t>(source[i]);
  }
  for (int64_t i = 0; i < count; ++i) target[i] = static_cast<uint8_t>(source[i]);
}

// Steps through the target's rows, and finds the source's rows for each.
template <class W>
class RowCursor {
 public:
  RowCursor(const AxisTaps<W>& taps, int64_t row)
      : taps_(taps), image_start_(row / taps.outputs * taps.inputs), row_(row % taps.outputs) {}

  TapRun next() {
    TapRun run = taps_.runs[row_];
    run.first += image_start_;
    if (++row_ == taps_.outputs) {
      row_ = 0;
      image_start_ += taps_.inputs;
    }
    return run;
  }

 private:
  const AxisTaps<W>& taps_;
  int64_t image_start_;
  int64_t row_;
};

// Each source row gets its new width once, and waits in a ring for the target rows that need it.
template <class T>
void width_then_height(const Resizing<T>& resizing, int64_t begin, int64_t end) {
  using W = Blended<T>;
  constexpr bool converts = !std::is_same_v<T, W>;
  const AxisTaps<W> vertical = resizing.vertical;
  const RowResizer<T> resizer(resizing.horizontal, resizing.channels);
  const int64_t source_row = resizing.horizontal.inputs * resizing.channels;
  const int64_t target_row = resizing.horizontal.outputs * resizing.channels;
  int64_t slots = resizer.rows_at_once;
  while (slots < vertical.longest + resizer.rows_at_once - 1) slots *= 2;
  const Scratch<W> ring(slots * target_row);
  const Scratch<W> wide(converts ? target_row : 0);

  const int64_t origin = RowCursor(vertical, begin).next().first;
  const TapRun last = RowCursor(vertical, end - 1).next();
  const auto slot = [&](int64_t row) {
    return ring.data() + ((row - origin) & (slots - 1)) * target_row;
  };
  RowCursor cursor(vertical, begin);
  for (int64_t row = begin, ready = origin; row < end; ++row) {
    const TapRun run = cursor.next();
    for (; ready < run.first + run.count; ready += resizer.rows_at_once) {
      const int64_t rows = lesser(resizer.rows_at_once, last.first + last.count - ready);
      resizer.run(resizing.source + ready * source_row, slot(ready), rows);
    }
    const auto tap = [&](int64_t k) { return slot(run.first + k); };
    T* target = resizing.target + row * target_row;
    if constexpr (converts) {
      blend(vertical, run, tap, wide.data(), target_row);
      narrow_row(target, wide.data(), target_row);
    } else {
      blend(vertical, run, tap, target, target_row);
    }
  }
}

template <class T>
void height_then_width(const Resizing<T>& resizing, int64_t begin, int64_t end) {
  const AxisTaps<T> vertical = resizing.vertical;
  const RowResizer<T> resizer(resizing.horizontal, resizing.channels);
  const int64_t source_row = resizing.horizontal.inputs * resizing.channels;
  const int64_t target_row = resizing.horizontal.outputs * resizing.channels;
  const bool does_both = !vertical.is_identity && !resizing.horizontal.is_identity;
  const Scratch<T> buffer(does_both ? resizer.rows_at_once * source_row : 0);
  RowCursor cursor(vertical, begin);
  for (int64_t row = begin; row < end; row += resizer.rows_at_once) {
    const int64_t rows = lesser(resizer.rows_at_once, end - row);
    T* target = resizing.target + row * target_row;
    if (vertical.is_identity) {
      resizer.run(resizing.source + row * source_row, target, rows);
      continue;
    }
    T* blended = does_both ? buffer.data() : target;
    for (int64_t i = 0; i < rows; ++i) {
      const TapRun run = cursor.next();
      const auto tap = [&](int64_t k) { return resizing.source + (run.first + k) * source_row; };
      blend(vertical, run, tap, blended + i * source_row, source_row);
    }
    if (does_both) resizer.run(blended, target, rows);
  }
}

// Where pixels fill vectors and each output has at most four inputs, one pass is the cheapest.
template <class T>
[[gnu::flatten]] void both_at_once(const Resizing<T>& resizing, int64_t begin, int64_t end) {
  const AxisTaps<T> vertical = resizing.vertical, horizontal = resizing.horizontal;
  const int64_t pixel = resizing.channels, source_row = horizontal.inputs * pixel;
  T weights[4];
  const T* corners[4];
  const AxisTaps<T> products = {.weights = weights};
  T* target = resizing.target + begin * horizontal.outputs * pixel;
  RowCursor cursor(vertical, begin);
  for (int64_t row = begin; row < end; ++row) {
    const TapRun rows = cursor.next();
    for (int64_t i = 0; i < horizontal.outputs; ++i, target += pixel) {
      const TapRun columns = horizontal.runs[i];
      int64_t count = 0;
      for (int64_t y = 0; y < rows.count; ++y) {
        for (int64_t x = 0; x < columns.count; ++x, ++count) {
          weights[count] =
              vertical.weights[rows.weights + y] * horizontal.weights[columns.weights + x];
          corners[count] =
              resizing.source + (rows.first + y) * source_row + (columns.first + x) * pixel;
        }
      }
      blend(products, {0, count, 0}, [&](int64_t k) { return corners[k]; }, target, pixel);
    }
  }
}

}  // namespace

// The width is the dearer axis, so it is resized where the rows are fewer. But bytes are rounded
// after each axis, and so follow PyTorch's order.
template <Isa isa, class T>
void ResizeKernel<isa, T>::run(const Resizing<T>& resizing, int64_t begin, int64_t end) {
  if constexpr (std::is_floating_point_v<T>) {
    if (resizing.channels >= 4 * lanes<T> &&
        resizing.vertical.longest * resizing.horizontal.longest <= 4) {
      return both_at_once(resizing, begin, end);
    }
    if (resizing.vertical.outputs <= resizing.vertical.inputs || resizing.horizontal.is_identity) {
      return height_then_width(resizing, begin, end);
    }
  }
  width_then_height(resizing, begin, end);
}

template struct ResizeKernel<this_isa, float>;
template struct ResizeKernel<this_isa, uint8_t>;
#ifdef GLASS_ISA_BASELINE
template struct ResizeKernel<this_isa, double>;
#endif

}  // namespace glass::cpu
