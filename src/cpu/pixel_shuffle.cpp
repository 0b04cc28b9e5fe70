// Pixel shuffles, between a fine image and a coarse one with more channels. One of the two is
// walked in order, and a table says where in the other each element belongs.
#include "core/parallel.h"
#include "cpu/copy.h"
#include "generated/shaping.h"

namespace glass::cpu {
namespace {

// Calls `move(ordered, other)` with the offsets of each pair of elements. The ordered tensor is
// `rows` rows of `units` units, each as long as the table.
template <class Move>
void walk(IntList table, int64_t rows, int64_t units, int64_t unit_stride, const Move& move) {
  const int64_t length = table.size();
  parallel_for(rows * units, grain_for(length), [=](int64_t begin, int64_t end) {
    for (int64_t index = begin, unit = begin % units; index < end; ++index) {
      const int64_t other = (index - unit) * length + unit * unit_stride;
#pragma GCC unroll 4
      for (int64_t i = 0; i < length; ++i) move(index * length + i, other + table[i]);
      if (++unit == units) unit = 0;
    }
  });
}

void shuffle(const Tensor& result, const Tensor& input, int64_t factor, bool to_fine) {
  const bool channels_last = result.dim() == 4 && !result.is_contiguous();
  const MemoryFormat format = channels_last ? MemoryFormat::ChannelsLast : MemoryFormat::Contiguous;
  const Tensor source = contiguous(input, format);
  const Tensor target =
      result.is_contiguous(format) ? result : Tensor::empty(result.sizes(), result.dtype());
  const Tensor& coarse = to_fine ? input : result;
  const int64_t height = coarse.size(-2), width = coarse.size(-1);
  const int64_t channels = coarse.size(-3) / (factor * factor);

  // With channels last, a unit is a coarse pixel. Otherwise it is the fine rows of a coarse row.
  const int64_t repeats = channels_last ? channels : width;
  Dims table(repeats * factor * factor, 0);
  for (int64_t y = 0; y < factor; ++y) {
    for (int64_t x = 0; x < factor; ++x) {
      for (int64_t i = 0; i < repeats; ++i) {
        if (channels_last) {
          table[(i * factor + y) * factor + x] = (y * width * factor + x) * channels + i;
        } else {
          table[(y * width + i) * factor + x] = (y * factor + x) * height * width + i;
        }
      }
    }
  }
  const int64_t units = channels_last ? width : height, rows = input.numel() / table.size() / units;
  const int64_t unit_stride = channels_last ? factor * channels : width;
  visit_width(input.dtype(), [&]<class T>() {
    T* to = target.data<T>();
    const T* from = source.data<T>();
    const auto gather = [=](int64_t ordered, int64_t other) { to[ordered] = from[other]; };
    const auto scatter = [=](int64_t ordered, int64_t other) { to[other] = from[ordered]; };
    to_fine == channels_last ? walk(table, rows, units, unit_stride, scatter)
                             : walk(table, rows, units, unit_stride, gather);
  });
  if (!target.is(result)) copy_elements(result, target);
}

}  // namespace

void pixel_shuffle(const Tensor& result, const Tensor& input, int64_t upscale_factor) {
  shuffle(result, input, upscale_factor, /*to_fine=*/true);
}

void pixel_unshuffle(const Tensor& result, const Tensor& input, int64_t downscale_factor) {
  shuffle(result, input, downscale_factor, /*to_fine=*/false);
}

}  // namespace glass::cpu
