// The filters of resampling, which its shape rules and kernels share.
#pragma once

#include <string_view>

#include "core/tensor.h"

namespace glass {

// The smooth ones antialias: they widen as an image shrinks, so that every input has a say.
enum class Filter : uint8_t {
  Nearest,
  NearestExact,
  Linear,
  Cubic,
  SmoothLinear,
  SmoothCubic,
  SmoothLanczos,
};

Filter filter_named(std::string_view name);

constexpr bool only_copies(Filter filter) { return filter <= Filter::NearestExact; }

}  // namespace glass
