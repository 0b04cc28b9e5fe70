// Fractional max pooling. Every plane has windows of its own, so this takes one plane at a time.
#include "generated/fractional_pooling.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "cpu/copy.h"

namespace glass::cpu {
namespace {

// Where the windows start along one axis: evenly spaced from a random phase, then rounded down.
// Each step is rounded to `dtype`, as in PyTorch.
template <class T>
void place_windows(Dims& starts, int64_t last_start, T sample, DType dtype) {
  const auto rounded = [&](auto value) {
    if (dtype == DType::Float16) return convert<T>(convert<Half>(value));
    return dtype == DType::BFloat16 ? convert<T>(convert<BFloat16>(value)) : static_cast<T>(value);
  };
  const int64_t steps = starts.size() - 1;
  const T step = rounded(rounded(last_start) / rounded(std::max<int64_t>(steps, 1)));
  for (int64_t i = 0; i < steps; ++i) {
    const T position = rounded(rounded(rounded(i) + sample) * step);
    const int64_t start = convert<int64_t>(position) - convert<int64_t>(rounded(sample * step));
    starts[i] = std::clamp<int64_t>(start, 0, last_start);
  }
  starts[steps] = last_start;
}

// The position of the largest element of the window at `start`. NaN is the largest.
template <class T>
int64_t largest_in(const T* plane, int64_t start, IntList taps) {
  int64_t where = start;
  T best = plane[start];
  bool has_nan = false;
  for (const int64_t tap : taps) {
    const T value = plane[start + tap];
    where +=
        (start + tap - where) & -static_cast<int64_t>(value > best);  // no branch to mispredict
    best = std::max(best, value);
    has_nan |= std::isnan(value);
  }
  for (int64_t i = 0; has_nan && i < taps.size(); ++i) {
    if (std::isnan(plane[start + taps[i]])) where = start + taps[i];
  }
  return where;
}

// An image is a volume of depth 1.
Dims as_volume(IntList sizes) {
  return sizes.size() == 3 ? Dims(sizes) : Dims{1, sizes[0], sizes[1]};
}

}  // namespace

void fractional_max_pool(const Tensor& output, const Tensor& indices, const Tensor& input,
                         IntList kernel_size, IntList output_size, const Tensor& random_samples) {
  const int64_t spatial = kernel_size.size();
  const Dims sizes = as_volume(input.sizes().last(spatial)), window = as_volume(kernel_size),
             counts = as_volume(output_size);
  const auto position = [&](int64_t z, int64_t y, int64_t x) {
    return (z * sizes[1] + y) * sizes[2] + x;
  };
  Dims taps;
  for (int64_t i = 0; i < element_count(window); ++i) {
    taps.push_back(position(i / window[2] / window[1], i / window[2] % window[1], i % window[2]));
  }
  const DType dtype = compute_dtype(input.dtype());
  const Tensor source = contiguous(input, dtype), samples = contiguous(random_samples, dtype);
  const Tensor maxima = dtype == output.dtype() ? output : Tensor::empty(output.sizes(), dtype);
  const int64_t pixels = element_count(sizes), outputs = element_count(counts);
  visit_float(dtype, [&]<class T>() {
    parallel_for(input.numel() / pixels, grain_for(pixels), [&](int64_t begin, int64_t end) {
      Dims starts[] = {Dims(counts[0], 0), Dims(counts[1], 0), Dims(counts[2], 0)};
      for (int64_t index = begin; index < end; ++index) {
        for (int64_t i = 0; i < spatial; ++i) {
          const int64_t axis = spatial == 3 ? i : 2 - i;  // an image's first sample is the width's
          place_windows(starts[axis], sizes[axis] - window[axis],
                        samples.data<T>()[index * spatial + i], input.dtype());
        }
        const T* plane = source.data<T>() + index * pixels;
        T* best = maxima.data<T>() + index * outputs;
        int64_t* where = indices.data<int64_t>() + index * outputs;
        for (const int64_t z : starts[0]) {
          for (const int64_t y : starts[1]) {
            const int64_t row = position(z, y, 0);
            for (const int64_t x : starts[2]) {
              *where = largest_in(plane, row + x, taps);
              *best++ = plane[*where++];
            }
          }
        }
      }
    });
  });
  if (!maxima.is(output)) copy_elements(output, maxima);
}

}  // namespace glass::cpu
