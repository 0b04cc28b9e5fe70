// The inner loops of pooling, each on one thread.
//
// Note [Pooling across channels]
// Every channel has the same windows, so a vector holds one pixel of several channels. Then one
// loop serves any window, stride, padding and image size with full vectors. Channels-last images
// are already laid out so. Other images are transposed, a few planes and a few rows at a time,
// through a buffer that stays in cache.
#pragma once

#include <cstdint>
#include <type_traits>

#include "cpu/isa.h"

namespace glass::cpu {

// The part of a window that lies inside the input, along one axis.
struct Window {
  int64_t first;
  int64_t count;
  int64_t divisor;  // an average divides by the product of these over the axes
};

struct PoolAxis {
  const Window* windows;  // one for each output
  int64_t outputs;
  int64_t inputs;
  int64_t dilation;
};

// Some rows of the input and of the output, where a row is one index of the first axis. The
// kernels' pointers are to the first of those rows. A pixel is `channels` adjacent elements.
struct PoolBand {
  PoolAxis axes[3];
  int64_t largest_window;
  int64_t input_begin, input_end;
  int64_t output_begin, output_end;
  int64_t channels;
};

template <Isa isa, class T>
struct PoolKernels {
  // As wide as T, so that a vector of each has the same lanes.
  using Position = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

  // `positions` may be null. A window that holds only padding gives `lowest`, at position -1.
  static void max(const PoolBand& band, const T* input, T* output, Position* positions, T lowest);
  static void average(const PoolBand& band, const T* input, T* output);
  // Leaves out whatever part of a window lies outside the band's input rows.
  static void average_backward(const PoolBand& band, const T* grad_output, T* grad_input);
  // The maxima of `count` whole windows, `stride` apart in one row. A vector holds several
  // windows, so there must be at least `planes_at_once()`.
  static void max_along_row(const T* input, T* output, int64_t count, int64_t taps, int64_t stride,
                            int64_t dilation);

  // How many planes the two functions below take at most, and the channels in each of their pixels.
  static int64_t planes_at_once();
  static void planes_to_pixels(const T* planes, int64_t plane_stride, int64_t plane_count,
                               T* pixels, int64_t pixel_count);
  static void pixels_to_planes(const T* pixels, int64_t pixel_count, T* planes,
                               int64_t plane_stride, int64_t plane_count);
};

}  // namespace glass::cpu
