// Resampling kernels: each filter's matrix. See Note [Resizing is a matrix for each axis].
#include "ops/resampling.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/remap.h"
#include "cpu/vectorized/resampling.h"
#include "generated/resampling.h"

namespace glass::cpu {
namespace {

using Scale = std::optional<double>;

struct Axis {
  // How many inputs lie between two outputs. Positions are rounded to `Real` as in PyTorch, since
  // in a large image that shows in the results.
  template <class Real>
  Real step() const {
    if (align_corners) return outputs > 1 ? Real(inputs - 1) / Real(outputs - 1) : 0;
    return scale ? static_cast<Real>(1 / *scale) : Real(inputs) / Real(outputs);
  }

  int64_t inputs;
  int64_t outputs;
  Filter filter;
  bool align_corners;
  Scale scale;
  double nearest_step = 1;
  int64_t first_output = 0;  // of a matrix that holds only some of the outputs
};

// A sequence or an image has axes of size 1 in front.
std::array<Axis, 3> axes_of(IntList input, const Tensor& output, Filter filter, bool align_corners,
                            Span<Scale> scales) {
  // PyTorch drops a scale that rounds to the same size where it blends, unless by plain cubics. In
  // a small image it picks nearest pixels in float32, and also drops one that rounds to a doubling.
  const bool is_small = input.size() == 4 && output.size(2) + output.size(3) <= 128;
  const bool drops_doubling = is_small && filter == Filter::Nearest;
  const bool drops_same = drops_doubling || (!only_copies(filter) && filter != Filter::Cubic);
  std::array<Axis, 3> axes;
  axes.fill({1, 1, filter, align_corners, std::nullopt});
  for (int64_t dim = 2; dim < input.size(); ++dim) {
    const int64_t index = dim + 3 - input.size(), inputs = input[dim], outputs = output.size(dim);
    const bool drops =
        (drops_same && outputs == inputs) || (drops_doubling && outputs == 2 * inputs);
    Axis& axis = axes[index];
    axis = {inputs, outputs, filter, align_corners, drops ? std::nullopt : scales[index]};
    const bool is_precise = output.dtype() == DType::Float64 && !is_small;
    axis.nearest_step = is_precise ? axis.step<double>() : axis.step<float>();
  }
  return axes;
}

int64_t nearest_input(const Axis& axis, int64_t output) {
  const double shift = axis.filter == Filter::NearestExact ? 0.5 : 0;
  const auto position =
      static_cast<float>((static_cast<double>(output) + shift) * axis.nearest_step);
  return std::min(static_cast<int64_t>(position), axis.inputs - 1);
}

Picks nearest_inputs(const Axis& axis) {
  Picks picks{Dims(axis.outputs, 0)};
  for (int64_t i = 0; i < axis.outputs; ++i) picks.head[i] = nearest_input(axis, i);
  return picks;
}

// Keys's cubic, whose slope at a distance of 1 is `slope`.
template <class Real>
Real cubic(Real distance, Real slope) {
  if (distance < 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return distance < 2 ? slope * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

template <class Real>
Real smooth_weight(Filter filter, Real distance) {
  if (filter == Filter::SmoothLinear) return std::max<Real>(1 - distance, 0);
  if (filter == Filter::SmoothCubic) return cubic<Real>(distance, -0.5);
  if (distance == 0 || distance >= 3) return distance == 0 ? 1 : 0;
  const Real angle = std::numbers::pi_v<Real> * distance;
  return 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
}

// The banded matrix of one axis, with room for `capacity` weights.
template <class Weight>
class Matrix {
 public:
  Matrix(int64_t inputs, int64_t outputs, int64_t capacity)
      : runs_(std::make_unique<Scratch<TapRun>>(outputs)),
        weights_(std::make_unique<Scratch<Weight>>(capacity)) {
    taps = {runs_->data(), weights_->data(), inputs, outputs};
  }

  // Gives `output` a run of inputs, and returns the place for their weights.
  Weight* set_run(int64_t output, TapRun run) const {
    (*runs_)[output] = run;
    return weights_->data() + run.weights;
  }

  AxisTaps<Weight> taps;

 private:
  std::unique_ptr<Scratch<TapRun>> runs_;
  std::unique_ptr<Scratch<Weight>> weights_;
};

// Interpolates between the two or four inputs around a position. Past an edge, the edge repeats.
template <class Real>
void interpolate(const Matrix<Real>& matrix, const Axis& axis, Real step, int64_t output) {
  const bool linear = axis.filter == Filter::Linear;
  const auto place = static_cast<Real>(axis.first_output + output);
  const auto centre = static_cast<double>(place + Real(0.5));
  Real position = axis.align_corners ? step * place : static_cast<Real>(step * centre - 0.5);
  if (linear) position = std::max<Real>(position, 0);
  const int64_t below =
      position < 0 ? -1 : std::min(static_cast<int64_t>(position), axis.inputs - 1);
  const Real fraction = std::min<Real>(position - Real(below), 1);
  const auto input = [&](int64_t tap) {
    return std::clamp<int64_t>(below + tap, 0, axis.inputs - 1);
  };
  const int64_t reach = linear ? 1 : 2, first = input(1 - reach), count = input(reach) + 1 - first;
  Real* row = matrix.set_run(output, {first, count, output * 2 * reach});
  if (linear) {
    row[0] = count == 1 ? 1 : 1 - fraction;
    row[1] = fraction;
    return;
  }
  std::fill_n(row, 4, 0);
  for (int64_t tap = -1; tap <= 2; ++tap) {
    row[input(tap) - first] += cubic<Real>(std::abs(Real(tap) - fraction), -0.75);
  }
}

// How far a smooth filter reaches to each side, in inputs.
template <class Real>
Real smooth_reach(Filter filter, Real step) {
  const int lobes = 1 + static_cast<int>(filter) - static_cast<int>(Filter::SmoothLinear);
  return Real(lobes) * std::max<Real>(step, 1);
}

// Averages the inputs under a filter as wide as the larger of the two pixels, cut off at the edges.
template <class Real>
void smooth(const Matrix<Real>& matrix, const Axis& axis, Real step, int64_t output) {
  const Real stretch = std::max<Real>(step, 1), reach = smooth_reach(axis.filter, step);
  const Real centre = step * (Real(output) + Real(0.5));
  const auto edge = [&](Real distance) {
    return std::clamp<int64_t>(static_cast<int64_t>(centre + distance + Real(0.5)), 0, axis.inputs);
  };
  const int64_t first = edge(-reach), end = std::min(edge(reach), first + matrix.taps.longest);
  Real* row = matrix.set_run(output, {first, end - first, output * matrix.taps.longest});
  Real total = 0;
  for (int64_t i = 0; i < end - first; ++i) {
    const Real distance = std::abs(Real(first + i) - centre + Real(0.5)) * (1 / stretch);
    total += row[i] = smooth_weight(axis.filter, distance);
  }
  for (int64_t i = 0; total != 0 && i < end - first; ++i) row[i] /= total;
}

template <class Real>
Matrix<Real> matrix_of(const Axis& axis) {
  const bool is_identity = axis.inputs == axis.outputs && axis.scale.value_or(1) == 1;
  const bool copies = is_identity || only_copies(axis.filter);
  const bool smooths = !copies && axis.filter >= Filter::SmoothLinear;
  const Real step = axis.step<Real>();
  int64_t longest = copies ? 1 : axis.filter == Filter::Linear ? 2 : 4;
  if (smooths) longest = 2 * static_cast<int64_t>(std::ceil(smooth_reach(axis.filter, step))) + 1;
  Matrix<Real> matrix(axis.inputs, axis.outputs, checked_multiply(axis.outputs, longest));
  matrix.taps.longest = longest;
  matrix.taps.is_identity = is_identity;
  parallel_for(axis.outputs, grain_for(4 * longest), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (copies) {
        *matrix.set_run(i, {is_identity ? i : nearest_input(axis, i), 1, i}) = 1;
      } else {
        smooths ? smooth(matrix, axis, step, i) : interpolate(matrix, axis, step, i);
      }
    }
  });
  return matrix;
}

template <class Real>
Matrix<Real> transposed(const AxisTaps<Real>& taps) {
  const TapRun* runs = taps.runs;
  Matrix<Real> matrix(taps.outputs, taps.inputs, taps.outputs * taps.longest);
  matrix.taps.is_identity = taps.is_identity;
  for (int64_t input = 0, first = 0, end = 0, used = 0; input < taps.inputs; ++input) {
    while (end < taps.outputs && runs[end].first <= input) ++end;
    while (first < end && runs[first].first + runs[first].count <= input) ++first;
    Real* row = matrix.set_run(input, {first, end - first, used});
    for (int64_t i = first; i < end; ++i) {
      *row++ = taps.weights[runs[i].weights + input - runs[i].first];
    }
    used += end - first;
    matrix.taps.longest = std::max(matrix.taps.longest, end - first);
  }
  return matrix;
}

// With as many bits as leave the largest weight within 16, which gives PyTorch's very bytes.
Matrix<int32_t> fixed_point_matrix(Axis axis) {
  if (axis.inputs == axis.outputs) axis.scale.reset();
  const Matrix<double> exact = matrix_of<double>(axis);
  const auto weights_of = [&](int64_t i) {
    return Span<double>(exact.taps.weights + exact.taps.runs[i].weights, exact.taps.runs[i].count);
  };
  double largest = 0;
  for (int64_t i = 0; i < axis.outputs; ++i) {
    for (const double weight : weights_of(i)) largest = std::max(largest, weight);
  }
  int bits = 0;
  while (bits < 22 && std::lround(std::ldexp(largest, bits + 1)) <= INT16_MAX) ++bits;
  Matrix<int32_t> matrix(axis.inputs, axis.outputs, axis.outputs * exact.taps.longest);
  matrix.taps.longest = exact.taps.longest;
  matrix.taps.fraction_bits = bits;
  const double unit = std::ldexp(1.0, bits);
  for (int64_t i = 0; i < axis.outputs; ++i) {
    int32_t* row = matrix.set_run(i, exact.taps.runs[i]);
    for (const double weight : weights_of(i)) {
      *row++ = static_cast<int32_t>(weight * unit + std::copysign(0.5, weight));
    }
  }
  return matrix;
}

template <class T>
void resize_images(const Resizing<T>& resizing, int64_t target_elements) {
  const auto kernel = with_isa_for<std::conditional_t<sizeof(T) == 8, double, float>>(
      []<Isa isa>() { return ResizeKernel<isa, T>::run; });
  const int64_t row = resizing.horizontal.outputs * resizing.channels;
  const int64_t work = std::max(row, resizing.horizontal.inputs * resizing.channels) *
                       std::max<int64_t>(resizing.vertical.longest / 2, 1);
  // A piece has enough rows to fill the vectors, and to repay those that it shares with the next.
  const int64_t fewest_rows = resizing.channels < 16 ? 16 : 1;
  parallel_for(target_elements / row, std::max(grain_for(work), fewest_rows),
               [&](int64_t begin, int64_t end) { kernel(resizing, begin, end); });
}

int64_t pixel_size(const Tensor& dense) { return dense.is_contiguous() ? 1 : dense.size(1); }

// `matrices` are for the depth, the height and the width. The tensors are dense, in one format.
template <class T>
void resize(const Tensor& target, const Tensor& source, const std::array<Matrix<T>, 3>& matrices) {
  const AxisTaps<T> depth = matrices[0].taps, height = matrices[1].taps, width = matrices[2].taps;
  const int64_t channels = pixel_size(target);
  const auto resize_slices = [&](const Tensor& to, const Tensor& from) {
    if (height.is_identity && width.is_identity) return copy_elements(to, from);
    resize_images<T>({from.data<T>(), to.data<T>(), height, width, channels}, to.numel());
  };
  // Along the depth, a volume is an image whose rows are its slices, each one long pixel.
  const auto resize_depth = [&](const Tensor& to, const Tensor& from) {
    const Matrix<T> unit = matrix_of<T>({1, 1, Filter::Nearest, false, std::nullopt});
    const int64_t slice = to.size(3) * to.size(4) * channels;
    resize_images<T>({from.data<T>(), to.data<T>(), depth, unit.taps, slice}, to.numel());
  };
  if (depth.is_identity) return resize_slices(target, source);
  const bool depth_first = depth.outputs < depth.inputs;
  Dims sizes(depth_first ? source.sizes() : target.sizes());
  sizes[2] = std::min(depth.inputs, depth.outputs);
  const Tensor middle = Tensor::empty({sizes, target.dtype(), dense_format(target)});
  if (depth_first) resize_depth(middle, source);
  depth_first ? resize_slices(target, middle) : resize_slices(middle, source);
  if (!depth_first) resize_depth(target, middle);
}

// A few long sequences would not repay a matrix larger than themselves, so it is made and used a
// piece at a time, in cache.
template <class T>
void interpolate_sequences(const Tensor& target, const Tensor& source, const Axis& axis) {
  constexpr int64_t piece = 2048;
  const auto kernel = with_isa_for<T>([]<Isa isa>() { return ResizeKernel<isa, T>::run; });
  const Matrix<T> unit = matrix_of<T>({1, 1, Filter::Nearest, false, std::nullopt});
  const T step = axis.step<T>();
  parallel_for(axis.outputs, piece, [&](int64_t begin, int64_t end) {
    Matrix<T> matrix(axis.inputs, piece, 2 * piece);
    for (Axis part = axis; begin < end; begin += piece) {
      part.first_output = begin;
      matrix.taps.outputs = std::min(piece, end - begin);
      for (int64_t i = 0; i < matrix.taps.outputs; ++i) interpolate(matrix, part, step, i);
      for (int64_t row = 0; row < target.numel() / axis.outputs; ++row) {
        kernel({source.data<T>() + row * axis.inputs, target.data<T>() + row * axis.outputs + begin,
                unit.taps, matrix.taps, 1},
               0, 1);
      }
    }
  });
}

}  // namespace

void resample(const Tensor& result, const Tensor& input, IntList size, std::string_view filter,
              bool align_corners, Scale scale_d, Scale scale_h, Scale scale_w) {
  const std::array<Axis, 3> axes = axes_of(input.sizes(), result, filter_named(filter),
                                           align_corners, {scale_d, scale_h, scale_w});
  const auto& [depth, height, width] = axes;
  if (only_copies(width.filter)) {
    const Picks picks[] = {nearest_inputs(depth), nearest_inputs(height), nearest_inputs(width)};
    return remap(result, input, 2, Span<Picks>(picks).last(size.size()));
  }
  const MemoryFormat format = dense_format(result);
  if (input.dtype() == DType::UInt8) {
    const Tensor source = contiguous(input, format);
    return resize_images<uint8_t>(
        {source.data<uint8_t>(), result.data<uint8_t>(), fixed_point_matrix(height).taps,
         fixed_point_matrix(width).taps, pixel_size(result)},
        result.numel());
  }
  const DType dtype = compute_dtype(input.dtype());
  const Tensor target =
      dtype == result.dtype() ? result : Tensor::empty({result.sizes(), dtype, format});
  visit_float(dtype, [&]<class T>() {
    const Tensor source = contiguous(input, dtype, format);
    if (size.size() == 1 && axes[2].filter == Filter::Linear && size[0] != input.size(2) &&
        result.numel() <= 4 * size[0]) {
      return interpolate_sequences<T>(target, source, axes[2]);
    }
    resize<T>(target, source,
              {matrix_of<T>(axes[0]), matrix_of<T>(axes[1]), matrix_of<T>(axes[2])});
  });
  if (!target.is(result)) copy_elements(result, target);
}

void resample_backward(const Tensor& result, const Tensor& grad_output, IntList input_sizes,
                       std::string_view filter, bool align_corners, Scale scale_d, Scale scale_h,
                       Scale scale_w) {
  const std::array<Axis, 3> axes = axes_of(input_sizes, grad_output, filter_named(filter),
                                           align_corners, {scale_d, scale_h, scale_w});
  visit_float(result.dtype(), [&]<class T>() {
    const auto matrix = [&](int axis) { return transposed(matrix_of<T>(axes[axis]).taps); };
    resize<T>(result, contiguous(grad_output, dense_format(result)),
              {matrix(0), matrix(1), matrix(2)});
  });
}

}  // namespace glass::cpu
