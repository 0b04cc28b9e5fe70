// Shape rules of resampling.
#include "ops/resampling.h"

#include <algorithm>
#include <cmath>

#include "generated/resampling.h"

namespace glass {
namespace {

using Scale = std::optional<double>;

Dims resampled_sizes(IntList input, IntList size, Span<Scale> scales) {
  check(!size.empty() && size.size() <= 3 && input.size() == size.size() + 2,
        "the size {} must have one value for each of the 1 to 3 dimensions that follow the batch "
        "and the channels in shape {}",
        size, input);
  for (int64_t axis = 0; axis < size.size(); ++axis) {
    check(input[axis + 2] > 0 && size[axis] > 0,
          "Input and output sizes should be greater than 0, but they are {} and {}", input.from(2),
          size);
    const Scale scale = scales.last(size.size())[axis];
    check(!scale || std::floor(static_cast<double>(input[axis + 2]) * *scale) ==
                        static_cast<double>(size[axis]),
          "the scale {} does not turn {} elements into {}", scale.value_or(0), input[axis + 2],
          size[axis]);
  }
  check(input[1] > 0, "only the batch may be empty, but the input has shape {}", input);
  Dims sizes(input.first(2));
  sizes.append(size);
  return sizes;
}

}  // namespace

Filter filter_named(std::string_view name) {
  static constexpr std::string_view names[] = {"nearest",       "nearest-exact", "linear",
                                               "cubic",         "smooth-linear", "smooth-cubic",
                                               "smooth-lanczos"};
  const auto* found = std::find(std::begin(names), std::end(names), name);
  check(found != std::end(names), ErrorKind::Value, "there is no filter named '{}'", name);
  return static_cast<Filter>(found - names);
}

TensorSpec shape::resample(const Tensor& input, IntList size, std::string_view filter,
                           bool /*align_corners*/, Scale scale_d, Scale scale_h, Scale scale_w) {
  const Dims sizes = resampled_sizes(input.sizes(), size, {scale_d, scale_h, scale_w});
  const bool takes_bytes = only_copies(filter_named(filter)) || size.size() == 2;
  if (!is_floating(input.dtype()) && !(takes_bytes && input.dtype() == DType::UInt8)) {
    fail_unsupported(input.dtype());
  }
  return {sizes, input.dtype(), input.suggested_format()};
}

TensorSpec shape::resample_backward(const Tensor& grad_output, IntList input_sizes,
                                    std::string_view filter, bool /*align_corners*/, Scale scale_d,
                                    Scale scale_h, Scale scale_w) {
  filter_named(filter);
  const IntList size = grad_output.sizes().from(std::min<int64_t>(2, grad_output.dim()));
  check(grad_output.sizes() == resampled_sizes(input_sizes, size, {scale_d, scale_h, scale_w}),
        "a gradient of shape {} does not belong to an input of shape {}", grad_output.sizes(),
        input_sizes);
  if (!is_floating(grad_output.dtype())) fail_unsupported(grad_output.dtype());
  return {input_sizes, grad_output.dtype(), grad_output.suggested_format()};
}

}  // namespace glass
