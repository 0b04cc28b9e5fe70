// Chooses how to compute each convolution. The choice depends on sizes alone, never on timing.
#include "cpu/convolution/paths.h"

#include <algorithm>
#include <type_traits>

#include "cpu/convolution/winograd_tiling.h"

namespace glass::cpu::conv {
namespace {

bool is_depthwise(const Geometry& geometry) {
  return geometry.source_channels == 1 && geometry.target_channels == 1;
}

bool winograd_applies(const Geometry& geometry) {
  const auto& [depth, height, width] = geometry.axes;
  const auto is_dense = [](const Axis& axis) { return axis.stride == 1 && axis.dilation == 1; };
  return geometry.groups == 1 && depth.source == 1 && depth.target == 1 && depth.taps == 1 &&
         depth.padding == 0 && is_dense(height) && is_dense(width) && height.taps == width.taps &&
         (width.taps == 3 || width.taps == 5);
}

// Compares the costs for one pair of channels, in multiplications or what takes as long.
bool winograd_pays(const Geometry& geometry, const Stencil& stencil) {
  constexpr int64_t min_channels = 8;
  constexpr double cost_of_image_point = 14;
  constexpr double cost_of_weight_point = 4;
  if (std::min(geometry.source_channels, geometry.target_channels) < min_channels) return false;
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double transforms = cost_of_image_point / real(geometry.source_channels) +
                            cost_of_image_point / real(geometry.target_channels);
  const double tiles = real(geometry.images * Tiling::tiles_per_image(geometry));
  return 36 * (tiles * (1 + transforms) + cost_of_weight_point) <
         real(geometry.images) * real(stencil.pairs());
}

// Pixels are the product's columns, so there must be enough of them, and adjacent.
template <class T>
bool pointwise_pays(const Convolution<T>& problem) {
  const Geometry& geometry = problem.geometry;
  const auto is_plain = [](const Axis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.source == axis.target;
  };
  return geometry.groups == 1 && std::all_of(geometry.axes, geometry.axes + 3, is_plain) &&
         problem.target.pixel_stride == 1 && geometry.target_pixels() >= 128;
}

// It multiplies every source pixel by every tap, and stores the products of a whole image.
template <class T>
bool narrow_pays(const Geometry& geometry, const Stencil& stencil) {
  const int64_t all_pairs = geometry.source_pixels() * geometry.taps();
  const int64_t room = std::max<int64_t>(4 * geometry.image_elements(), 1 << 20);
  return geometry.groups == 1 && 2 * geometry.target_channels <= loops<T>().lanes &&
         3 * geometry.target_channels <= geometry.source_channels &&
         geometry.source_pixels() >= 16 && all_pairs <= 2 * stencil.pairs() &&
         geometry.target_channels * all_pairs <= room;
}

// Returns whether the problem is done.
template <class T, template <class> class Problem>
bool try_winograd(const Problem<T>& problem, const Stencil& stencil) {
  if constexpr (std::is_same_v<T, float>) {
    return winograd_applies(problem.geometry) && winograd_pays(problem.geometry, stencil) &&
           winograd(problem);
  }
  return false;
}

}  // namespace

template <class T>
void compute(const Convolution<T>& problem) {
  if (pointwise_pays(problem)) return pointwise(problem);
  const Stencil stencil(problem.geometry);
  if (is_depthwise(problem.geometry)) return depthwise(problem, stencil);
  if (narrow_pays<T>(problem.geometry, stencil)) return narrow(problem, stencil);
  if (!try_winograd(problem, stencil)) direct(problem, stencil);
}

template <class T>
void compute(const WeightGradient<T>& problem) {
  const Stencil stencil(problem.geometry);
  if (is_depthwise(problem.geometry)) return depthwise(problem, stencil);
  if (!try_winograd(problem, stencil)) direct(problem, stencil);
}

template void compute(const Convolution<float>&);
template void compute(const Convolution<double>&);
template void compute(const WeightGradient<float>&);
template void compute(const WeightGradient<double>&);

}  // namespace glass::cpu::conv
