// The inner loops of grid sampling, each on one thread and one sample. They work out the neighbours
// of a block of points once, a vector of points at a time, and then use them for every channel.
#pragma once

#include <cstdint>

#include "cpu/isa.h"
#include "ops/grid_modes.h"

namespace glass::cpu {

// Outputs and their gradients are gapless: [channels, points].
template <class T>
struct GridSample {
  GridModes modes;
  int64_t axes;
  int64_t sizes[3];    // of the input, in the order x, y, z
  int64_t strides[3];  // an offset within a plane must fit in an integer as wide as T
  int64_t channel_stride;
  int64_t channels;
  int64_t points;
  const T* grid;  // gapless: [points, axes]
};

template <Isa isa, class T>
struct GridKernels {
  // These two take the points from `begin` to `end`.
  static void sample(const GridSample<T>& sample, const T* input, T* output, int64_t begin,
                     int64_t end);
  static void grid_backward(const GridSample<T>& sample, const T* input, const T* grad_output,
                            T* grad_grid, int64_t begin, int64_t end);
  // Adds to the channels from `begin` to `end`.
  static void input_backward(const GridSample<T>& sample, const T* grad_output, T* grad_input,
                             int64_t begin, int64_t end);
};

}  // namespace glass::cpu
