// Kernels of grid sampling and of affine grids. They share the samples' work among the threads.
#include "generated/grid.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/vectorized/grid.h"

namespace glass::cpu {
namespace {

// The offsets in a float32 kernel have 32 bits.
DType working_dtype(const Tensor& images) {
  return element_count(images.sizes().from(2)) > INT32_MAX ? DType::Float64 : images.dtype();
}

// A result in the working dtype.
Tensor target_for(const Tensor& result, DType dtype) {
  return result.dtype() == dtype ? result : Tensor::empty(result.sizes(), dtype);
}

// Planes are quicker to read when they are gapless, but a few points do not repay copying them all.
Tensor readable(const Tensor& input, const Tensor& grid, DType dtype) {
  const IntList plane = input.sizes().from(2);
  const bool few_points = 4 * grid.numel() < grid.size(0) * grid.size(-1) * element_count(plane);
  const bool offsets_fit = span_of(plane, input.strides().from(2)) <= INT32_MAX;
  return few_points && offsets_fit && input.dtype() == dtype ? input : contiguous(input, dtype);
}

// The grid is contiguous.
template <class T>
GridSample<T> sample_of(const Tensor& images, const Tensor& grid, int64_t index, GridModes modes) {
  const int64_t axes = grid.size(-1), points = element_count(grid.sizes().from(1).first(axes));
  GridSample<T> sample = {.modes = modes,
                          .axes = axes,
                          .channel_stride = images.stride(1),
                          .channels = images.size(1),
                          .points = points,
                          .grid = grid.data<T>() + index * points * axes};
  for (int64_t axis = 0; axis < axes; ++axis) {
    sample.sizes[axis] = images.size(-1 - axis);
    sample.strides[axis] = images.stride(-1 - axis);
  }
  return sample;
}

template <class T>
T* data_of(const Tensor& batch, int64_t index) {
  return batch.data<T>() + index * batch.stride(0);
}

// Calls `body(sample, begin, end)` on pieces that together cover `length` items of each sample.
void share_samples(int64_t samples, int64_t length, int64_t grain,
                   FunctionRef<void(int64_t, int64_t, int64_t)> body) {
  parallel_for(samples * length, grain, [&](int64_t begin, int64_t end) {
    for (int64_t sample = begin / length; sample * length < end; ++sample) {
      const int64_t start = sample * length;
      body(sample, std::max(begin, start) - start, std::min(end - start, length));
    }
  });
}

void share_points(const Tensor& input, const Tensor& grid,
                  FunctionRef<void(int64_t, int64_t, int64_t)> body) {
  const int64_t points = grid.numel() / grid.size(0) / grid.size(-1);
  share_samples(grid.size(0), points, std::max<int64_t>(grain_for(4 * input.size(1) + 8), 64),
                body);
}

// The centres of `count` pixels that lie across [-1, 1].
template <class T>
std::vector<T> centres(int64_t count, bool align_corners) {
  const auto span = static_cast<double>(std::max<int64_t>(align_corners ? count - 1 : count, 1));
  std::vector<T> result(count);
  for (int64_t i = 0; i < count; ++i) {
    result[i] = static_cast<T>(static_cast<double>(2 * i + 1 - count) / span);
  }
  return result;
}

}  // namespace

void grid_sampler(const Tensor& result, const Tensor& input, const Tensor& grid,
                  int64_t interpolation_mode, int64_t padding_mode, bool align_corners) {
  const GridModes modes(interpolation_mode, padding_mode, align_corners);
  const DType dtype = working_dtype(input);
  const Tensor images = readable(input, grid, dtype), points = contiguous(grid, dtype);
  const Tensor target = target_for(result, dtype);
  visit_float(dtype, [&]<class T>() {
    const auto kernel = with_isa_for<T>([]<Isa isa>() { return GridKernels<isa, T>::sample; });
    share_points(input, grid, [&](int64_t i, int64_t begin, int64_t end) {
      kernel(sample_of<T>(images, points, i, modes), data_of<T>(images, i), data_of<T>(target, i),
             begin, end);
    });
  });
  if (!target.is(result)) copy_elements(result, target);
}

void grid_sampler_grid_backward(const Tensor& result, const Tensor& grad_output,
                                const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                                int64_t padding_mode, bool align_corners) {
  const GridModes modes(interpolation_mode, padding_mode, align_corners);
  if (modes.filter == GridFilter::Nearest) return fill_elements(result, 0);
  const DType dtype = working_dtype(input);
  const Tensor images = readable(input, grid, dtype), points = contiguous(grid, dtype);
  const Tensor grad = contiguous(grad_output, dtype), target = target_for(result, dtype);
  visit_float(dtype, [&]<class T>() {
    const auto kernel =
        with_isa_for<T>([]<Isa isa>() { return GridKernels<isa, T>::grid_backward; });
    share_points(input, grid, [&](int64_t i, int64_t begin, int64_t end) {
      kernel(sample_of<T>(images, points, i, modes), data_of<T>(images, i), data_of<T>(grad, i),
             data_of<T>(target, i), begin, end);
    });
  });
  if (!target.is(result)) copy_elements(result, target);
}

// Points may share pixels, so here the threads share the channels.
void grid_sampler_input_backward(const Tensor& result, const Tensor& grad_output,
                                 IntList input_sizes, const Tensor& grid,
                                 int64_t interpolation_mode, int64_t padding_mode,
                                 bool align_corners) {
  const GridModes modes(interpolation_mode, padding_mode, align_corners);
  const DType dtype = working_dtype(result);
  const Tensor grad = contiguous(grad_output, dtype), points = contiguous(grid, dtype);
  const Tensor target = target_for(result, dtype);
  const int64_t samples = input_sizes[0], channels = input_sizes[1];
  // Each piece finds the neighbours again, so it takes as many channels as leave no thread idle.
  const int64_t grain = std::max(grain_for(4 * grad.numel() / (samples * channels)),
                                 std::min(channels, divide_up(samples * channels, thread_count())));
  visit_float(dtype, [&]<class T>() {
    const auto kernel =
        with_isa_for<T>([]<Isa isa>() { return GridKernels<isa, T>::input_backward; });
    share_samples(samples, channels, grain, [&](int64_t i, int64_t begin, int64_t end) {
      const GridSample<T> sample = sample_of<T>(target, points, i, modes);
      T* planes = data_of<T>(target, i);
      std::fill(planes + begin * sample.channel_stride, planes + end * sample.channel_stride, 0);
      kernel(sample, data_of<T>(grad, i), planes, begin, end);
    });
  });
  if (!target.is(result)) copy_elements(result, target);
}

void affine_grid(const Tensor& result, const Tensor& theta, IntList size, bool align_corners) {
  const int64_t axes = size.size() - 2, width = size.back(), height = size[axes];
  const int64_t depth = axes == 3 ? size[2] : 1;
  const Tensor maps = contiguous(theta);
  visit_float(result.dtype(), [&]<class T>() {
    const std::vector<T> xs = centres<T>(width, align_corners);
    const std::vector<T> ys = centres<T>(height, align_corners);
    const std::vector<T> zs = centres<T>(depth, align_corners);
    parallel_for(
        size[0] * depth * height, grain_for(width * axes), [&](int64_t begin, int64_t end) {
          for (int64_t row = begin; row < end; ++row) {
            const T y = ys[row % height], z = zs[row / height % depth];
            const T* map = maps.data<T>() + row / height / depth * axes * (axes + 1);
            for (int64_t axis = 0; axis < axes; ++axis, map += axes + 1) {
              const T slope = map[0], start = map[1] * y + (axes == 3 ? map[2] * z : 0) + map[axes];
              T* target = result.data<T>() + row * width * axes + axis;
              for (int64_t x = 0; x < width; ++x) target[x * axes] = slope * xs[x] + start;
            }
          }
        });
  });
}

}  // namespace glass::cpu
