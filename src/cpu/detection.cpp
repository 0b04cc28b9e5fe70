// Kernels of non-maximum suppression and of region alignment.
#include "generated/detection.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/vectorized/detection.h"
#include "generated/sorting.h"

namespace glass::cpu {
namespace {

// The largest T that is not above `value`, so that `x > result` says exactly `x > value`.
template <class T>
T rounded_down(double value) {
  const auto nearest = static_cast<T>(value);
  return nearest > value ? std::nextafter(nearest, -std::numeric_limits<T>::infinity()) : nearest;
}

// Each box meets only the survivors so far, which are kept as columns for the sake of vectors.
template <class T>
std::vector<int64_t> survivors(const T* corners, IntList best_first, T threshold) {
  const auto overlaps_any =
      with_isa_for<T>([]<Isa isa>() { return &DetectionKernels<isa, T>::overlaps_any; });
  std::vector<T> memory(5 * best_first.size());
  const auto column = [&](int64_t index) { return memory.data() + index * best_first.size(); };
  const Box<T*> kept = {column(0), column(1), column(2), column(3), column(4)};
  std::vector<int64_t> indices;
  for (const int64_t index : best_first) {
    const T* at = corners + 4 * index;
    const Box<T> box = {at[0], at[1], at[2], at[3], (at[2] - at[0]) * (at[3] - at[1])};
    const int64_t count = std::ssize(indices);
    if (overlaps_any(box, kept, count, threshold)) continue;
    kept.left[count] = box.left;
    kept.top[count] = box.top;
    kept.right[count] = box.right;
    kept.bottom[count] = box.bottom;
    kept.area[count] = box.area;
    indices.push_back(index);
  }
  return indices;
}

struct Sampling {
  double scale;   // from the regions' coordinates to pixels
  int64_t ratio;  // samples per bin along each axis, or 0 and below for about one per pixel
  bool aligned;   // whether a pixel's centre is at a half, and not at a whole number
};

constexpr int64_t most_samples_per_bin = 1 << 20;

// How much each row, or each column, of an image counts in each bin of a region. Bilinear weights
// on a regular grid of samples are a product of two such, so no sample is ever taken by itself.
template <class T>
class AxisWeights {
 public:
  struct Tap {
    int64_t index;
    T weight;
  };

  AxisWeights(int64_t pixels, int64_t bins) : pixels_(pixels), taps_(bins) {}

  void place(T low, T high, Sampling sampling) {
    const T scale = static_cast<T>(sampling.scale), shift = sampling.aligned ? T{0.5} : T{0};
    const T start = low * scale - shift, length = high * scale - shift - start;
    const T step = (sampling.aligned ? length : std::max(length, T{1})) / static_cast<T>(bins());
    const T samples = sampling.ratio > 0 ? static_cast<T>(sampling.ratio) : std::ceil(step);
    for (auto& taps : taps_) taps.clear();
    if (pixels_ == 0) return;
    if (!std::isfinite(length)) {
      for (auto& taps : taps_) taps.push_back({0, std::numeric_limits<T>::quiet_NaN()});
      return;
    }
    check(samples <= most_samples_per_bin, "a bin would take {} samples along one axis, over {}",
          static_cast<double>(samples), most_samples_per_bin);
    for (int64_t bin = 0; bin < bins(); ++bin) {
      for (int64_t sample = 0; static_cast<T>(sample) < samples; ++sample) {
        const T within = (static_cast<T>(sample) + T{0.5}) * step / samples;
        add_sample(taps_[bin], start + static_cast<T>(bin) * step + within, 1 / samples);
      }
    }
  }

  int64_t bins() const { return std::ssize(taps_); }
  const std::vector<Tap>& of(int64_t bin) const { return taps_[bin]; }

 private:
  // A sample within a pixel of the image moves to its edge, and one further out is zero.
  void add_sample(std::vector<Tap>& taps, T position, T weight) const {
    if (!(position >= -1 && position <= static_cast<T>(pixels_))) return;
    position = std::max(position, T{0});
    const auto below = static_cast<int64_t>(position);
    if (below >= pixels_ - 1) return add_tap(taps, pixels_ - 1, weight);
    const T fraction = position - static_cast<T>(below);
    add_tap(taps, below, weight * (1 - fraction));
    add_tap(taps, below + 1, weight * fraction);
  }

  // Samples come in order, so only the last two taps can be at the same pixel.
  static void add_tap(std::vector<Tap>& taps, int64_t index, T weight) {
    for (int64_t i = std::max<int64_t>(std::ssize(taps) - 2, 0); i < std::ssize(taps); ++i) {
      if (taps[i].index == index) {
        taps[i].weight += weight;
        return;
      }
    }
    taps.push_back({index, weight});
  }

  int64_t pixels_;
  std::vector<std::vector<Tap>> taps_;
};

// One region of a batch of images at a time, as the pixels and weights of its bins.
template <class T>
class Region {
 public:
  Region(const Tensor& images, const Tensor& pooled)
      : images_(images),
        rows_(images.size(2), pooled.size(2)),
        columns_(images.size(3), pooled.size(3)) {}

  void place(const T* numbers, Sampling sampling) {
    check(numbers[0] >= 0 && numbers[0] < static_cast<double>(images_.size(0)), ErrorKind::Index,
          "a region names image {} of a batch of {}", static_cast<double>(numbers[0]),
          images_.size(0));
    image_ = images_.data<T>() + static_cast<int64_t>(numbers[0]) * images_.stride(0);
    columns_.place(numbers[1], numbers[3], sampling);
    rows_.place(numbers[2], numbers[4], sampling);
  }

  // Calls `body(pixel, weight)`, where `pixel` points at the first channel.
  template <class Body>
  void for_each_pixel(int64_t bin, const Body& body) const {
    const int64_t row_stride = images_.strides()[2], column_stride = images_.strides()[3];
    for (const auto& row : rows_.of(bin / columns_.bins())) {
      for (const auto& column : columns_.of(bin % columns_.bins())) {
        body(image_ + row.index * row_stride + column.index * column_stride,
             row.weight * column.weight);
      }
    }
  }

 private:
  const Tensor& images_;
  AxisWeights<T> rows_, columns_;
  T* image_ = nullptr;
};

template <class T>
auto add_scaled_kernel() {
  return with_isa_for<T>([]<Isa isa>() { return &DetectionKernels<isa, T>::add_scaled; });
}

}  // namespace

Tensor nms(const Tensor& boxes, const Tensor& scores, double iou_threshold) {
  check(boxes.dim() == 2 && boxes.size(1) == 4,
        "expected boxes of shape [N, 4], but they have shape {}", boxes.sizes());
  check(scores.dim() == 1 && scores.size(0) == boxes.size(0),
        "expected a score for each of {} boxes, but the scores have shape {}", boxes.size(0),
        scores.sizes());
  if (!is_floating(boxes.dtype())) fail_unsupported(boxes.dtype());
  check(scores.dtype() == boxes.dtype(), "the boxes are {}, but the scores are {}", boxes.dtype(),
        scores.dtype());
  const Tensor corners = contiguous(boxes, compute_dtype(boxes.dtype()));
  const Tensor order = contiguous(ops::argsort(scores, 0, /*descending=*/true, /*stable=*/true));
  const std::vector<int64_t> indices = visit_float(corners.dtype(), [&]<class T>() {
    return survivors(corners.data<T>(), IntList(order.data<int64_t>(), order.numel()),
                     rounded_down<T>(iou_threshold));
  });
  Tensor result = Tensor::empty(Dims{std::ssize(indices)}, DType::Int64);
  std::ranges::copy(indices, result.data<int64_t>());
  return result;
}

void roi_align(const Tensor& result, const Tensor& input, const Tensor& regions,
               double spatial_scale, IntList output_size, int64_t sampling_ratio, bool aligned) {
  const int64_t channels = input.size(1), bins = element_count(output_size);
  // A pixel's channels are read together, but a few regions do not repay reordering all the images.
  const bool is_sparse = 32 * result.numel() < input.numel();
  const Tensor images = is_sparse ? input : contiguous(input, MemoryFormat::ChannelsLast);
  const Tensor numbers = contiguous(regions);
  const int64_t channel_stride = images.stride(1);
  visit_float(input.dtype(), [&]<class T>() {
    const auto add_scaled = add_scaled_kernel<T>();
    parallel_for(regions.size(0), grain_for(4 * channels * bins), [&](int64_t begin, int64_t end) {
      Region<T> region(images, result);
      std::vector<T> sums(channels);
      for (int64_t index = begin; index < end; ++index) {
        region.place(numbers.data<T>() + 5 * index, {spatial_scale, sampling_ratio, aligned});
        T* pooled = result.data<T>() + index * channels * bins;
        for (int64_t bin = 0; bin < bins; ++bin) {
          std::ranges::fill(sums, T{0});
          region.for_each_pixel(bin, [&](const T* pixel, T weight) {
            if (channel_stride == 1) return add_scaled(sums.data(), pixel, weight, channels);
            for (int64_t i = 0; i < channels; ++i) sums[i] += weight * pixel[i * channel_stride];
          });
          for (int64_t i = 0; i < channels; ++i) pooled[i * bins + bin] = sums[i];
        }
      }
    });
  });
}

// Regions overlap, so the threads divide the channels. Each then adds in the regions' order.
void roi_align_backward(const Tensor& result, const Tensor& grad_output, const Tensor& regions,
                        double spatial_scale, IntList input_size, int64_t sampling_ratio,
                        bool aligned) {
  const int64_t channels = input_size[1], bins = element_count(grad_output.sizes().last(2));
  const Tensor sums = Tensor::empty({input_size, result.dtype(), MemoryFormat::ChannelsLast});
  fill_elements(sums, 0);
  const Tensor grad = contiguous(grad_output), numbers = contiguous(regions);
  visit_float(result.dtype(), [&]<class T>() {
    const auto add_scaled = add_scaled_kernel<T>();
    const int64_t grain = std::max<int64_t>(grain_for(4 * regions.size(0) * bins), 64);
    parallel_for(channels, grain, [&](int64_t first, int64_t end) {
      Region<T> region(sums, grad);
      const int64_t count = end - first;
      std::vector<T> shares(count);
      for (int64_t index = 0; index < regions.size(0); ++index) {
        region.place(numbers.data<T>() + 5 * index, {spatial_scale, sampling_ratio, aligned});
        const T* pooled = grad.data<T>() + (index * channels + first) * bins;
        for (int64_t bin = 0; bin < bins; ++bin) {
          for (int64_t i = 0; i < count; ++i) shares[i] = pooled[i * bins + bin];
          region.for_each_pixel(bin, [&](T* pixel, T weight) {
            add_scaled(pixel + first, shares.data(), weight, count);
          });
        }
      }
    });
  });
  copy_elements(result, sums);
}

}  // namespace glass::cpu
