// The modes of grid sampling, in the order of PyTorch's numbers for them.
#pragma once

#include <cstdint>

namespace glass {

enum class GridFilter : uint8_t { Linear, Nearest, Cubic };
enum class GridPadding : uint8_t { Zeros, Border, Reflection };

struct GridModes {
  GridModes(int64_t filter, int64_t padding, bool align_corners)
      : filter(static_cast<GridFilter>(filter)),
        padding(static_cast<GridPadding>(padding)),
        align_corners(align_corners) {}

  GridFilter filter;
  GridPadding padding;
  bool align_corners;  // whether -1 and 1 are the centres of the outer pixels, or their far edges
};

// The slope, at a distance of one pixel, of the cubic that weighs a point's neighbours.
inline constexpr double grid_cubic_slope = -0.75;

}  // namespace glass
