// The inner loops of grid sampling.
#include "cpu/vectorized/grid.h"

#include "core/allocator.h"
#include "cpu/math/exact.h"
#include "cpu/simd_alternate.h"

namespace glass::cpu {
namespace {

using simd::lanes;
using simd::load;
using simd::Mask;
using simd::splat;
using simd::store;
using simd::Vec;

constexpr int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

// The neighbours, along one axis, of a vector of points.
template <class T, int Taps>
struct AxisNeighbours {
  using V = Vec<T>;

  [[gnu::always_inline]] void find(V coordinates, int64_t size, int64_t stride, GridModes modes) {
    const T last = static_cast<T>(size - 1);
    const T scale = (modes.align_corners ? last : static_cast<T>(size)) / 2;
    V position = simd::fma(coordinates + 1, splat(scale), splat<T>(modes.align_corners ? 0 : -0.5));
    V slope = splat(scale);
    const auto place = [&](int tap, V pixel) {
      inside[tap] = (pixel >= 0) & (pixel <= last);
      const Mask<V> index = __builtin_convertvector(inside[tap] ? pixel : V{}, Mask<V>);
      using Offset = simd::Element<Mask<V>>;
      offsets[tap] = simd::min(index, splat(static_cast<Offset>(size - 1))) *
                     static_cast<Offset>(stride);  // a large `last` may have been rounded up
    };
    if constexpr (Taps < 4) pad(position, slope, last, modes);
    const V below = simd::floor(position), fraction = position - below;
    if constexpr (Taps == 1) {
      weights[0] = splat<T>(1);
      slopes[0] = V{};
      place(0, simd::round(position));
    } else if constexpr (Taps == 2) {
      weights[0] = 1 - fraction;
      weights[1] = fraction;
      slopes[0] = -slope;
      slopes[1] = slope;
      place(0, below);
      place(1, below + 1);
    } else {
      constexpr T a = grid_cubic_slope;
      for (int tap = 0; tap < Taps; ++tap) {
        const T step = static_cast<T>(tap - 1);
        const V x = tap < 2 ? fraction - step : step - fraction;
        const bool is_near = tap == 1 || tap == 2;
        weights[tap] =
            is_near ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (x - 1) * (x - 2) * (x - 2);
        slopes[tap] = (tap < 2 ? slope : -slope) *
                      (is_near ? (3 * (a + 2) * x - 2 * (a + 3)) * x : a * (x - 2) * (3 * x - 4));
        V pixel = below + step, unused{};
        pad(pixel, unused, last, modes);
        place(tap, pixel);
      }
    }
  }

  // Brings positions into [0, last], unless the padding is zeros. NaN goes to 0.
  [[gnu::always_inline]] static void pad(V& position, V& slope, T last, GridModes modes) {
    if (modes.padding == GridPadding::Zeros) return;
    if (modes.padding == GridPadding::Reflection && last > 0) {
      const T edge = modes.align_corners ? 0 : -0.5, period = 2 * (last - 2 * edge);
      const V distance = simd::abs(position - edge);
      const V rest = simd::fma(simd::floor(distance / period), splat(-period), distance);
      slope = (position < edge) ^ (rest > period - rest) ? -slope : slope;
      position = simd::min(rest, period - rest) + edge;
    }
    slope = (position > 0) & (position < last) ? slope : V{};
    position = simd::min(simd::max(position, V{}), splat(last));
  }

  Mask<V> inside[Taps];
  Mask<V> offsets[Taps];  // 0 where it is not inside
  V weights[Taps];
  V slopes[Taps];  // of the weights, by the grid's coordinate
};

// The pixels around each of a block of points.
template <class T>
class Block {
 public:
  using V = Vec<T>;
  static constexpr int64_t capacity = 256;

  // One corner of the cells around a vector of points.
  struct Corner {
    Mask<V> offsets;
    Mask<V> inside;
    V weight;

    [[gnu::always_inline]] V read(const T* plane) const {
      V values;
#pragma GCC unroll 16
      for (int lane = 0; lane < lanes<T>; ++lane) values[lane] = plane[offset(lane)];
      return inside ? values : V{};
    }

    // From memory, which is cheaper than taking lanes out of a register.
    [[gnu::always_inline]] int64_t offset(int lane) const {
      return reinterpret_cast<const volatile simd::Element<Mask<V>>*>(&offsets)[lane];
    }
  };

  Block(const GridSample<T>& sample, bool with_slopes)
      : taps(sample.modes.filter == GridFilter::Nearest  ? 1
             : sample.modes.filter == GridFilter::Linear ? 2
                                                         : 4),
        corner_count(sample.axes == 2 ? taps * taps : taps * taps * taps),
        sample_(sample),
        with_slopes_(with_slopes),
        corners_(capacity / lanes<T> * corner_count),
        slopes_(with_slopes ? 3 * capacity * corner_count : 0) {}

  void find(int64_t begin, int64_t count) {
    if (taps == 4) return find_corners<4, 2>(begin, count);
    if (sample_.axes == 2)
      return taps == 2 ? find_corners<2, 2>(begin, count) : find_corners<1, 2>(begin, count);
    taps == 2 ? find_corners<2, 3>(begin, count) : find_corners<1, 3>(begin, count);
  }

  // The corners of the vector of points that starts `at` points into the block.
  const Corner* corners(int64_t at) const { return &corners_[at / lanes<T> * corner_count]; }
  V slope(int64_t at, int corner, int64_t axis) const {
    return load(&slopes_[3 * (at * corner_count + corner * lanes<T>)+axis * lanes<T>]);
  }

  const int taps;
  const int corner_count;

 private:
  template <int Taps, int Axes>
  [[gnu::noinline, gnu::flatten]] void find_corners(int64_t begin, int64_t count) {
    const GridSample<T> sample = sample_;
    const bool with_slopes = with_slopes_;
    Corner* corner = corners_.data();
    T* slopes = slopes_.data();
    for (int64_t at = 0; at < count; at += lanes<T>) {
      const auto find_along = [&](int axis, auto& neighbours) {
        neighbours.find(coordinates<Axes>(sample.grid + (begin + at) * Axes, axis, count - at),
                        sample.sizes[axis], sample.strides[axis], sample.modes);
      };
      AxisNeighbours<T, Taps> x, y;
      constexpr int slices = Axes == 3 ? Taps : 1;
      AxisNeighbours<T, slices> z = {{~Mask<V>{}}, {}, {splat<T>(1)}, {}};  // as for an image
      find_along(0, x);
      find_along(1, y);
      if constexpr (Axes == 3) find_along(2, z);
#pragma GCC unroll 4
      for (int row = 0; row < slices * Taps; ++row) {
        const int j = row % Taps, k = row / Taps;
        const V weight = y.weights[j] * z.weights[k];
#pragma GCC unroll 2
        for (int i = 0; i < Taps; ++i, ++corner) {
          corner->offsets = x.offsets[i] + y.offsets[j] + z.offsets[k];
          corner->inside = x.inside[i] & y.inside[j] & z.inside[k];
          corner->weight = x.weights[i] * weight;
          if (!with_slopes) continue;
          store(slopes, x.slopes[i] * weight);
          store(slopes + lanes<T>, x.weights[i] * y.slopes[j] * z.weights[k]);
          store(slopes + 2 * lanes<T>, x.weights[i] * y.weights[j] * z.slopes[k]);
          slopes += 3 * lanes<T>;
        }
      }
    }
  }

  // Lanes past the last point repeat it.
  template <int Axes>
  static V coordinates(const T* first, int axis, int64_t count) {
    if (Axes == 2 && count >= lanes<T>) return simd::load_every_other(first + axis);
    V values;
#pragma GCC unroll 16
    for (int i = 0; i < lanes<T>; ++i) values[i] = first[lesser(i, count - 1) * Axes + axis];
    return values;
  }

  const GridSample<T>& sample_;
  bool with_slopes_;
  Scratch<Corner> corners_;
  Scratch<T> slopes_;
};

}  // namespace

template <Isa isa, class T>
void GridKernels<isa, T>::sample(const GridSample<T>& sample, const T* input, T* output,
                                 int64_t begin, int64_t end) {
  Block<T> block(sample, false);
  const int corner_count = block.corner_count;
  for (; begin < end; begin += block.capacity) {
    const int64_t count = lesser(block.capacity, end - begin);
    block.find(begin, count);
    for (int64_t channel = 0; channel < sample.channels; ++channel) {
      const T* plane = input + channel * sample.channel_stride;
      T* target = output + channel * sample.points + begin;
      const auto* corner = block.corners(0);
      for (int64_t at = 0; at < count; at += lanes<T>) {
        Vec<T> sum{};
        for (int i = 0; i < corner_count; ++i, ++corner) {
          sum = simd::fma(corner->read(plane), corner->weight, sum);
        }
        store(target + at, sum, count - at);
      }
    }
  }
}

template <Isa isa, class T>
void GridKernels<isa, T>::grid_backward(const GridSample<T>& sample, const T* input,
                                        const T* grad_output, T* grad_grid, int64_t begin,
                                        int64_t end) {
  Block<T> block(sample, true);
  const int corner_count = block.corner_count;
  const Scratch<T> weight_grads(block.capacity * corner_count);
  for (; begin < end; begin += block.capacity) {
    const int64_t count = lesser(block.capacity, end - begin);
    block.find(begin, count);
    __builtin_memset(weight_grads.data(), 0, block.capacity * corner_count * sizeof(T));
    for (int64_t channel = 0; channel < sample.channels; ++channel) {
      const T* plane = input + channel * sample.channel_stride;
      const auto* corner = block.corners(0);
      T* sum = weight_grads.data();
      for (int64_t at = 0; at < count; at += lanes<T>) {
        const Vec<T> grad = load(grad_output + channel * sample.points + begin + at, count - at);
        for (int i = 0; i < corner_count; ++i, ++corner, sum += lanes<T>) {
          store(sum, simd::fma(corner->read(plane), grad, load(sum)));
        }
      }
    }
    for (int64_t at = 0; at < count; at += lanes<T>) {
      for (int64_t axis = 0; axis < sample.axes; ++axis) {
        Vec<T> sum{};
        for (int i = 0; i < corner_count; ++i) {
          const Vec<T> weight_grad = load(&weight_grads[at * corner_count + i * lanes<T>]);
          sum = simd::fma(weight_grad, block.slope(at, i, axis), sum);
        }
        for (int64_t lane = 0; lane < lesser(lanes<T>, count - at); ++lane) {
          grad_grid[(begin + at + lane) * sample.axes + axis] = sum[lane];
        }
      }
    }
  }
}

template <Isa isa, class T>
void GridKernels<isa, T>::input_backward(const GridSample<T>& sample, const T* grad_output,
                                         T* grad_input, int64_t begin, int64_t end) {
  Block<T> block(sample, false);
  const int corner_count = block.corner_count;
  for (int64_t first = 0; first < sample.points; first += block.capacity) {
    const int64_t count = lesser(block.capacity, sample.points - first);
    block.find(first, count);
    for (int64_t channel = begin; channel < end; ++channel) {
      T* plane = grad_input + channel * sample.channel_stride;
      const auto* corner = block.corners(0);
      for (int64_t at = 0; at < count; at += lanes<T>) {
        const Vec<T> grad = load(grad_output + channel * sample.points + first + at, count - at);
        const auto is_point = simd::first_lanes<T>(lesser(lanes<T>, count - at));
        for (int i = 0; i < corner_count; ++i, ++corner) {
          const auto counts = corner->inside & is_point;
          if (!simd::any_lane(counts)) continue;
          const Vec<T> shares = counts ? corner->weight * grad : Vec<T>{};
#pragma GCC unroll 16
          for (int lane = 0; lane < lanes<T>; ++lane) plane[corner->offset(lane)] += shares[lane];
        }
      }
    }
  }
}

template struct GridKernels<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct GridKernels<this_isa, double>;
#endif

}  // namespace glass::cpu
