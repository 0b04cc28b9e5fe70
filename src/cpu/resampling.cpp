// Resampling kernels: each filter's matrix. See Note [Resizing is a matrix for each axis].
#include "ops/resampling.h"

#include <algorithm>
#include <cmath>
#include <numbers>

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
};

// A sequence or an image has axes of size 1 in front.
std::array<Axis, 3> axes_of(IntList input, IntList output, Filter filter, bool align_corners,
                            Span<Scale> scales) {
  std::array<Axis, 3> axes;
  axes.fill({1, 1, filter, align_corners, std::nullopt});
  for (int64_t dim = 2; dim < input.size(); ++dim) {
    const int64_t index = dim + 3 - input.size();
    // PyTorch drops a scale that rounds to the same size or to twice the size in some modes.
    const bool is_plain_nearest = filter == Filter::Nearest && input.size() == 4;
    const bool blends = !only_copies(filter) && filter != Filter::Cubic;
    const bool drops_scale = output[dim] == input[dim]
                                 ? is_plain_nearest || blends
                                 : is_plain_nearest && output[dim] == 2 * input[dim];
    axes[index] = {input[dim], output[dim], filter, align_corners,
                   drops_scale ? std::nullopt : scales[index]};
  }
  return axes;
}

Dims nearest_inputs(const Axis& axis) {
  const auto step = axis.step<float>();
  const float shift = axis.filter == Filter::NearestExact ? 0.5F : 0;
  Dims inputs(axis.outputs, 0);
  for (int64_t i = 0; i < axis.outputs; ++i) {
    const float position = (static_cast<float>(i) + shift) * step;
    inputs[i] = std::min(static_cast<int64_t>(position), axis.inputs - 1);
  }
  return inputs;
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

// The banded matrix of one axis.
template <class Weight>
struct Matrix {
  // Adds a row of zeros for the inputs from `first` to `end`, and returns it.
  Weight* add_row(int64_t first, int64_t end) {
    const auto start = static_cast<int64_t>(weights.size());
    runs.push_back({first, end - first, start});
    for (int64_t input = first; input < end; ++input) weights.push_back(0);
    longest = std::max(longest, end - first);
    return weights.data() + start;
  }

  AxisTaps<Weight> taps() const {
    const auto outputs = static_cast<int64_t>(runs.size());
    return {runs.data(), weights.data(), inputs, outputs, longest, fraction_bits, is_identity};
  }

  int64_t inputs = 0;
  bool is_identity = false;
  int fraction_bits = 0;
  int64_t longest = 0;
  std::vector<TapRun> runs;
  std::vector<Weight> weights;
};

// Interpolates between the two or four inputs around a position. Past an edge, the edge repeats.
template <class Real>
void add_interpolating_row(Matrix<Real>& matrix, const Axis& axis, Real step, int64_t output) {
  const bool linear = axis.filter == Filter::Linear;
  Real position = axis.align_corners ? step * Real(output)
                                     : std::fma(step, Real(output) + Real(0.5), Real(-0.5));
  if (linear) position = std::max<Real>(position, 0);
  const int64_t below = std::min(static_cast<int64_t>(std::floor(position)), axis.inputs - 1);
  const Real fraction = std::min<Real>(position - Real(below), 1);
  const auto input = [&](int64_t tap) {
    return std::clamp<int64_t>(below + tap, 0, axis.inputs - 1);
  };
  const int64_t reach = linear ? 1 : 2, first = input(1 - reach);
  Real* row = matrix.add_row(first, input(reach) + 1);
  for (int64_t tap = 1 - reach; tap <= reach; ++tap) {
    const Real distance = std::abs(Real(tap) - fraction);
    row[input(tap) - first] += linear ? 1 - distance : cubic<Real>(distance, -0.75);
  }
}

// Averages the inputs under a filter as wide as the larger of the two pixels, cut off at the edges.
template <class Real>
void add_smoothing_row(Matrix<Real>& matrix, const Axis& axis, Real step, int64_t output) {
  const Real stretch = std::max<Real>(step, 1);
  const int lobes = 1 + static_cast<int>(axis.filter) - static_cast<int>(Filter::SmoothLinear);
  const Real centre = step * (Real(output) + Real(0.5));
  const auto edge = [&](Real distance) {
    return std::clamp<int64_t>(static_cast<int64_t>(centre + distance + Real(0.5)), 0, axis.inputs);
  };
  const int64_t first = edge(Real(-lobes) * stretch), end = edge(Real(lobes) * stretch);
  Real* row = matrix.add_row(first, end);
  Real total = 0;
  for (int64_t i = 0; i < end - first; ++i) {
    const Real distance = std::abs(Real(first + i) - centre + Real(0.5)) * (1 / stretch);
    total += row[i] = smooth_weight(axis.filter, distance);
  }
  for (int64_t i = 0; total != 0 && i < end - first; ++i) row[i] /= total;
}

template <class Real>
Matrix<Real> matrix_of(const Axis& axis) {
  Matrix<Real> matrix{axis.inputs, axis.inputs == axis.outputs && axis.scale.value_or(1) == 1};
  matrix.runs.reserve(axis.outputs);
  if (matrix.is_identity) {
    for (int64_t i = 0; i < axis.outputs; ++i) *matrix.add_row(i, i + 1) = 1;
  } else if (only_copies(axis.filter)) {
    for (const int64_t input : nearest_inputs(axis)) *matrix.add_row(input, input + 1) = 1;
  } else {
    const auto add =
        axis.filter <= Filter::Cubic ? add_interpolating_row<Real> : add_smoothing_row<Real>;
    const Real step = axis.step<Real>();
    for (int64_t i = 0; i < axis.outputs; ++i) add(matrix, axis, step, i);
  }
  return matrix;
}

template <class Real>
Matrix<Real> transposed(const Matrix<Real>& matrix) {
  const auto outputs = static_cast<int64_t>(matrix.runs.size());
  const TapRun* runs = matrix.runs.data();
  Matrix<Real> result{outputs, matrix.is_identity};
  for (int64_t input = 0, first = 0, end = 0; input < matrix.inputs; ++input) {
    while (end < outputs && runs[end].first <= input) ++end;
    while (first < end && runs[first].first + runs[first].count <= input) ++first;
    Real* row = result.add_row(first, end);
    for (int64_t i = first; i < end; ++i) {
      row[i - first] = matrix.weights[runs[i].weights + input - runs[i].first];
    }
  }
  return result;
}

// With as many bits as leave the largest weight within 16, which gives PyTorch's very bytes.
Matrix<int32_t> fixed_point_matrix(Axis axis) {
  if (axis.inputs == axis.outputs) axis.scale.reset();
  const Matrix<double> exact = matrix_of<double>(axis);
  double largest = 0;
  for (const double weight : exact.weights) largest = std::max(largest, weight);
  int bits = 0;
  while (bits < 22 && std::lround(std::ldexp(largest, bits + 1)) <= INT16_MAX) ++bits;
  Matrix<int32_t> matrix{exact.inputs, exact.is_identity, bits, exact.longest, exact.runs};
  const double unit = std::ldexp(1.0, bits);
  for (const double weight : exact.weights) {
    matrix.weights.push_back(static_cast<int32_t>(weight * unit + std::copysign(0.5, weight)));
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
  const AxisTaps<T> depth = matrices[0].taps(), height = matrices[1].taps(),
                    width = matrices[2].taps();
  const int64_t channels = pixel_size(target);
  const auto resize_slices = [&](const Tensor& to, const Tensor& from) {
    if (height.is_identity && width.is_identity) return copy_elements(to, from);
    resize_images<T>({from.data<T>(), to.data<T>(), height, width, channels}, to.numel());
  };
  // Along the depth, a volume is an image whose rows are its slices, each one long pixel.
  const auto resize_depth = [&](const Tensor& to, const Tensor& from) {
    const Matrix<T> unit = matrix_of<T>({1, 1, Filter::Nearest, false, std::nullopt});
    const int64_t slice = to.size(3) * to.size(4) * channels;
    resize_images<T>({from.data<T>(), to.data<T>(), depth, unit.taps(), slice}, to.numel());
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

}  // namespace

void resample(const Tensor& result, const Tensor& input, IntList size, std::string_view filter,
              bool align_corners, Scale scale_d, Scale scale_h, Scale scale_w) {
  const std::array<Axis, 3> axes = axes_of(input.sizes(), result.sizes(), filter_named(filter),
                                           align_corners, {scale_d, scale_h, scale_w});
  const auto& [depth, height, width] = axes;
  if (only_copies(width.filter)) {
    const Dims sources[] = {nearest_inputs(depth), nearest_inputs(height), nearest_inputs(width)};
    return remap(result, input, 2, Span<Dims>(sources).last(size.size()));
  }
  const MemoryFormat format = dense_format(result);
  if (input.dtype() == DType::UInt8) {
    const Tensor source = contiguous(input, format);
    return resize_images<uint8_t>(
        {source.data<uint8_t>(), result.data<uint8_t>(), fixed_point_matrix(height).taps(),
         fixed_point_matrix(width).taps(), pixel_size(result)},
        result.numel());
  }
  const DType dtype = compute_dtype(input.dtype());
  const Tensor target =
      dtype == result.dtype() ? result : Tensor::empty({result.sizes(), dtype, format});
  visit_float(dtype, [&]<class T>() {
    resize<T>(target, contiguous(input, dtype, format),
              {matrix_of<T>(axes[0]), matrix_of<T>(axes[1]), matrix_of<T>(axes[2])});
  });
  if (!target.is(result)) copy_elements(result, target);
}

void resample_backward(const Tensor& result, const Tensor& grad_output, IntList input_sizes,
                       std::string_view filter, bool align_corners, Scale scale_d, Scale scale_h,
                       Scale scale_w) {
  const std::array<Axis, 3> axes = axes_of(input_sizes, grad_output.sizes(), filter_named(filter),
                                           align_corners, {scale_d, scale_h, scale_w});
  visit_float(result.dtype(), [&]<class T>() {
    const auto matrix = [&](int axis) { return transposed(matrix_of<T>(axes[axis])); };
    resize<T>(result, contiguous(grad_output, dense_format(result)),
              {matrix(0), matrix(1), matrix(2)});
  });
}

}  // namespace glass::cpu
