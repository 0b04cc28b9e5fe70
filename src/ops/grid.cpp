// Shape rules of grid sampling, and the plain form of the points' gradient.
#include "ops/grid.h"

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/factories.h"
#include "generated/grid.h"
#include "generated/joining.h"
#include "generated/matmul.h"
#include "generated/ranges.h"
#include "generated/reduction.h"
#include "generated/rounding.h"
#include "generated/scatter.h"
#include "generated/views.h"
#include "ops/grid_modes.h"
#include "ops/operators.h"

namespace glass {
namespace {

TensorSpec sampled(int64_t spatial, IntList input, DType dtype, const Tensor& grid, int64_t filter,
                   int64_t padding) {
  check((spatial == 2 || spatial == 3) && input.size() == spatial + 2 && grid.dim() == spatial + 2,
        "expected an input and a grid of {} dimensions, but they have shapes {} and {}",
        spatial == 2 ? 4 : 5, input, grid.sizes());
  check(grid.size(0) == input[0] && grid.size(-1) == spatial,
        "the grid (shape {}) must have the batch size of the input (shape {}), and {} coordinates "
        "in its last dimension",
        grid.sizes(), input, spatial);
  check(element_count(input.from(2)) > 0,
        "expected an input with non-empty spatial dimensions, but it has shape {}", input);
  check(filter >= 0 && filter <= 2 && padding >= 0 && padding <= 2,
        "the modes must be 0, 1 or 2, but interpolation_mode is {} and padding_mode {}", filter,
        padding);
  check(spatial == 2 || static_cast<GridFilter>(filter) != GridFilter::Cubic,
        "bicubic interpolation only supports 4D input, but the input has shape {}", input);
  if (!is_floating(dtype)) fail_unsupported(dtype);
  check(grid.dtype() == dtype, "the input is {}, but the grid is {}", dtype, grid.dtype());
  Dims sizes(input.first(2));
  sizes.append(grid.sizes().from(1).first(spatial));
  return {sizes, dtype};
}

void check_gradient(const Tensor& grad, const TensorSpec& output) {
  check(grad.sizes() == output.sizes && grad.dtype() == output.dtype,
        "expected a {} gradient of shape {}, but it is {} and has shape {}", output.dtype,
        output.sizes, grad.dtype(), grad.sizes());
}

// Positions along one axis, in pixels, and their derivatives.
struct Positions {
  void pad(int64_t size, GridModes modes) {
    if (modes.padding == GridPadding::Zeros) return;
    if (modes.padding == GridPadding::Reflection && size > 1) {
      const double edge = modes.align_corners ? 0 : -0.5;
      const double span = static_cast<double>(size - 1) - 2 * edge;
      const Tensor beyond = ops::remainder(values - edge, 2 * span) - span;
      values = (edge + span) - ops::abs(beyond);
      slopes = ops::where(ops::gt(beyond, 0), -slopes, slopes);
    }
    slopes = slopes * ops::gt(values, 0) * ops::lt(values, size - 1);
    values = ops::clamp(ops::nan_to_num(values), Scalar(0), Scalar(size - 1));
  }

  Tensor values;
  Tensor slopes;
};

// One of a point's neighbours along one axis. The slope is the weight's, by the grid's coordinate.
struct Neighbour {
  Tensor index, weight, slope;
};

std::vector<Neighbour> neighbours_of(const Tensor& coordinates, int64_t size, GridModes modes) {
  const double scale = static_cast<double>(modes.align_corners ? size - 1 : size) / 2;
  Positions point = {(coordinates + 1) * scale - (modes.align_corners ? 0 : 0.5),
                     ops::full_like(coordinates, scale)};
  const bool cubic = modes.filter == GridFilter::Cubic;
  if (!cubic) point.pad(size, modes);
  const Tensor below = ops::floor(ops::detach(point.values));
  std::vector<Neighbour> neighbours;
  for (int64_t tap = cubic ? -1 : 0; tap <= (cubic ? 2 : 1); ++tap) {
    const double direction = tap <= 0 ? 1 : -1;
    const Tensor distance = (point.values - below - tap) * direction;
    Tensor weight = 1 - distance, slope = point.slopes * -direction;
    Positions pixel = {below + tap, point.slopes};
    if (cubic) {
      constexpr double a = grid_cubic_slope;
      const bool is_near = tap == 0 || tap == 1;
      weight = is_near ? (distance * (a + 2) - (a + 3)) * distance * distance + 1
                       : (distance - 1) * (distance - 2) * (distance - 2) * a;
      slope = -slope * (is_near ? (distance * (3 * (a + 2)) - 2 * (a + 3)) * distance
                                : (distance - 2) * (distance * 3 - 4) * a);
      pixel.pad(size, modes);
    }
    const Tensor inside = ops::ge(pixel.values, 0) * ops::lt(pixel.values, size);
    neighbours.push_back({ops::to(ops::where(inside, pixel.values, 0), DType::Int64),
                          weight * inside, slope * inside});
  }
  return neighbours;
}

}  // namespace

namespace shape {

TensorSpec grid_sampler_2d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                           int64_t padding_mode, bool /*align_corners*/) {
  return sampled(2, input.sizes(), input.dtype(), grid, interpolation_mode, padding_mode);
}

TensorSpec grid_sampler_3d(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                           int64_t padding_mode, bool /*align_corners*/) {
  return sampled(3, input.sizes(), input.dtype(), grid, interpolation_mode, padding_mode);
}

TensorSpec grid_sampler_input_backward(const Tensor& grad_output, IntList input_sizes,
                                       const Tensor& grid, int64_t interpolation_mode,
                                       int64_t padding_mode, bool /*align_corners*/) {
  check_gradient(grad_output, sampled(grid.dim() - 2, input_sizes, grid.dtype(), grid,
                                      interpolation_mode, padding_mode));
  return {input_sizes, grid.dtype()};
}

TensorSpec grid_sampler_grid_backward(const Tensor& grad_output, const Tensor& input,
                                      const Tensor& grid, int64_t interpolation_mode,
                                      int64_t padding_mode, bool /*align_corners*/) {
  check_gradient(grad_output, sampled(grid.dim() - 2, input.sizes(), input.dtype(), grid,
                                      interpolation_mode, padding_mode));
  return {grid.sizes(), grid.dtype()};
}

TensorSpec affine_grid(const Tensor& theta, IntList size, bool /*align_corners*/) {
  const int64_t spatial = size.size() - 2;
  check(spatial == 2 || spatial == 3, "the size must have 4 or 5 values, but is {}", size);
  const Dims wanted = {size[0], spatial, spatial + 1};
  check(theta.sizes() == wanted, "the size {} needs a theta of shape {}, but it has shape {}", size,
        wanted, theta.sizes());
  if (!is_floating(theta.dtype())) fail_unsupported(theta.dtype());
  Dims sizes(size);
  sizes.erase(1);
  sizes.push_back(spatial);
  return {sizes, theta.dtype()};
}

}  // namespace shape

// The grid is theta times the pixels' centres, each with a 1 added; the identity map gives those.
Tensor gradient::affine_grid(const Tensor& grad, IntList size, bool align_corners) {
  const int64_t spatial = size.size() - 2, points = element_count(size.from(2));
  Dims one_sample(size);
  one_sample[0] = 1;
  const Tensor identity = ops::eye(spatial, spatial + 1, grad.dtype(), grad.device());
  const Tensor centres =
      ops::affine_grid_generator(ops::unsqueeze(identity, 0), one_sample, align_corners);
  const Tensor by_axis =
      ops::contiguous(ops::transpose(ops::reshape(grad, {size[0], points, spatial}), 1, 2));
  return ops::cat({ops::matmul(by_axis, ops::view(centres, {points, spatial})),
                   ops::sum(by_axis, IntList{2}, true)},
                  2);
}

Tensor composite::grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                               int64_t padding_mode, bool align_corners) {
  return (input.dim() == 5 ? ops::grid_sampler_3d : ops::grid_sampler_2d)(
      input, grid, interpolation_mode, padding_mode, align_corners);
}

Tensor composite::grid_sampler_grid_backward(const Tensor& grad_output, const Tensor& input,
                                             const Tensor& grid, int64_t interpolation_mode,
                                             int64_t padding_mode, bool align_corners) {
  const GridModes modes(interpolation_mode, padding_mode, align_corners);
  if (modes.filter == GridFilter::Nearest) return ops::zeros_like(grid);
  const int64_t spatial = grid.dim() - 2;
  const DType dtype = compute_dtype(grid.dtype());
  const Tensor points = ops::flatten(ops::to(grid, dtype), 1, -2);
  const Tensor planes = ops::flatten(ops::to(input, dtype), 2), grad = ops::flatten(grad_output, 2);
  std::vector<std::vector<Neighbour>> axes;
  int64_t corners = 1;
  for (int64_t axis = 0; axis < spatial; ++axis) {
    axes.push_back(neighbours_of(ops::select(points, 2, axis), input.size(-1 - axis), modes));
    corners *= std::ssize(axes.back());
  }
  Tensors sums(spatial, ops::zeros_like(axes[0][0].weight));
  for (int64_t corner = 0; corner < corners; ++corner) {
    const Neighbour* chosen[3] = {};
    Tensor index;
    for (int64_t axis = spatial - 1, rest = corner; axis >= 0; rest /= std::ssize(axes[axis--])) {
      chosen[axis] = &axes[axis][rest % std::ssize(axes[axis])];
      const Tensor& step = chosen[axis]->index;
      index = index.defined() ? index * input.size(-1 - axis) + step : step;
    }
    const Tensor values =
        ops::gather(planes, 2, ops::expand(ops::unsqueeze(index, 1), grad.sizes()));
    const Tensor weight_grad = ops::sum(values * grad, IntList{1});
    for (int64_t axis = 0; axis < spatial; ++axis) {
      Tensor term = weight_grad;
      for (int64_t other = 0; other < spatial; ++other) {
        term = term * (other == axis ? chosen[other]->slope : chosen[other]->weight);
      }
      sums[axis] = sums[axis] + term;
    }
  }
  return ops::to(ops::reshape(ops::stack(sums, -1), grid.sizes()), grid.dtype());
}

}  // namespace glass
