// Remapping, a row at a time. The row is the last remapped dimension in memory, and a pixel is
// whatever follows it.
#include "cpu/remap.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/simd.h"

namespace glass::cpu {
namespace {

// Pairs the rows of a mapped tensor with those of its original. Both are dense, in one format.
class Rows {
 public:
  Rows(const Tensor& mapped, const Tensor& original, MemoryFormat format, int64_t first_dim,
       Span<Picks> picks) {
    const int64_t rank = mapped.dim();
    for (int64_t place = 0; place < rank; ++place) {
      const bool moves = format != MemoryFormat::Contiguous && place > 0;
      const int64_t dim = moves ? place % (rank - 1) + 1 : place;
      const bool is_mapped = dim >= first_dim && dim < first_dim + picks.size();
      outer_.push_back({mapped.sizes()[dim], original.strides()[dim],
                        is_mapped ? &picks[dim - first_dim] : nullptr});
    }
    for (const Axis& axis : outer_) {
      if (axis.picks != nullptr) break;
      images *= axis.size;
    }
    for (; outer_.back().picks == nullptr; outer_.pop_back()) pixel *= outer_.back().size;
    // A long pixel is a row by itself, which gives the threads more rows to share.
    if (pixel < 1024) {
      columns = outer_.back().picks;
      outer_.pop_back();
    }
    length = columns->size() * pixel;
    count = mapped.numel() / length;
  }

  // Calls `body(row, offset)`, with the offset of the row's original.
  template <class Body>
  void each(int64_t begin, int64_t end, const Body& body) const {
    Dims index(outer_.size(), 0);
    for (int64_t dim = outer_.size() - 1, rest = begin; dim >= 0; rest /= outer_[dim--].size) {
      index[dim] = rest % outer_[dim].size;
    }
    for (int64_t row = begin; row < end; ++row) {
      int64_t offset = 0;
      for (int64_t dim = 0; dim < outer_.size(); ++dim) {
        const Axis& axis = outer_[dim];
        offset += (axis.picks != nullptr ? (*axis.picks)[index[dim]] : index[dim]) * axis.stride;
      }
      body(row, offset);
      for (int64_t dim = outer_.size() - 1; dim >= 0 && ++index[dim] == outer_[dim].size; --dim) {
        index[dim] = 0;
      }
    }
  }

  const Picks* columns = &only_column_;
  int64_t pixel = 1, length = 0;  // in elements
  int64_t count = 0;
  int64_t images = 1;  // the leading dimensions, in which no two share an original

 private:
  struct Axis {
    int64_t size;
    int64_t stride;
    const Picks* picks;
  };
  Picks only_column_{.count = 1};
  SmallVector<Axis, 5> outer_;
};

// A call of memcpy costs more than a few dozen channels do.
inline void copy_pixel(char* target, const char* source, int64_t bytes) {
  constexpr int64_t step = 32;
  if (bytes < step || bytes > 1024) {
    std::memcpy(target, source, bytes);
    return;
  }
  for (int64_t at = 0; at < bytes - step; at += step) std::memcpy(target + at, source + at, step);
  std::memcpy(target + bytes - step, source + bytes - step, step);
}

// A pixel has `Bytes` bytes, or if that is 0, `bytes`.
template <int64_t Bytes>
void copy_rows(const Rows& rows, int64_t begin, int64_t end, char* result, const char* input,
               int64_t element_bytes) {
  const int64_t bytes = Bytes > 0 ? Bytes : rows.pixel * element_bytes;
  const IntList head = rows.columns->head, tail = rows.columns->tail;
  const int64_t row_bytes = rows.columns->size() * bytes;
  const int64_t run_start = rows.columns->first * bytes, run_bytes = rows.columns->count * bytes;
  int64_t previous = -1;
  rows.each(begin, end, [=, &previous](int64_t row, int64_t offset) {
    char* target = result + row * row_bytes;
    const char* source = input + offset * element_bytes;
    if (std::exchange(previous, offset) == offset && bytes < 64) {
      std::memcpy(target, target - row_bytes, row_bytes);
      return;
    }
    const auto copy_pixels = [&](IntList columns) {
      const int64_t size = Bytes > 0 ? Bytes : bytes;
#pragma GCC unroll 4
      for (const int64_t column : columns) {
        copy_pixel(target, source + column * size, size);
        target += size;
      }
    };
    copy_pixels(head);
    if (run_bytes > 0) std::memcpy(target, source + run_start, run_bytes);
    target += run_bytes;
    copy_pixels(tail);
  });
}

template <class T>
void add_run(T* target, const T* source, int64_t count) {
  int64_t i = 0;
  for (; i + simd::lanes<T> <= count; i += simd::lanes<T>) {
    simd::store(target + i, simd::load(target + i) + simd::load(source + i));
  }
  for (; i < count; ++i) target[i] += source[i];
}

template <class T>
void add_row(const Rows& rows, T* target, const T* source) {
  const auto add = [&](int64_t column, int64_t count) {
    add_run(target + column * rows.pixel, source, count * rows.pixel);
    source += count * rows.pixel;
  };
  for (const int64_t column : rows.columns->head) add(column, 1);
  add(rows.columns->first, rows.columns->count);
  for (const int64_t column : rows.columns->tail) add(column, 1);
}

}  // namespace

void remap(const Tensor& result, const Tensor& input, int64_t first_dim, Span<Picks> picks) {
  const MemoryFormat format = dense_format(result);
  const Tensor original = contiguous(input, format);
  const Rows rows(result, original, format, first_dim, picks);
  const auto copy = [&] {
    switch (rows.pixel * result.element_size()) {
      case 1:
        return copy_rows<1>;
      case 2:
        return copy_rows<2>;
      case 3:
        return copy_rows<3>;
      case 4:
        return copy_rows<4>;
      case 8:
        return copy_rows<8>;
      case 12:
        return copy_rows<12>;
      default:
        return copy_rows<0>;
    }
  }();
  parallel_for(rows.count, grain_for(rows.length), [&](int64_t begin, int64_t end) {
    copy(rows, begin, end, result.bytes(), original.bytes(), result.element_size());
  });
}

void remap_backward(const Tensor& result, const Tensor& mapped, int64_t first_dim,
                    Span<Picks> picks) {
  const MemoryFormat format = dense_format(result);
  const Tensor dense = contiguous(mapped, format);
  const Rows rows(dense, result, format, first_dim, picks);
  const int64_t image = result.numel() / rows.images, image_rows = rows.count / rows.images;
  visit_float(result.dtype(), [&]<class T>() {
    T* sums = result.data<T>();
    const T* terms = dense.data<T>();
    parallel_for(rows.images, grain_for(image), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        std::fill_n(sums + i * image, image, 0);
        rows.each(i * image_rows, (i + 1) * image_rows, [&](int64_t row, int64_t offset) {
          add_row(rows, sums + offset, terms + row * rows.length);
        });
      }
    });
  });
}

}  // namespace glass::cpu
