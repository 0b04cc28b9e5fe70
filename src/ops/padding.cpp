// Shape rules of padding, and the choice of an op for a mode.
#include "ops/padding.h"

#include "generated/padding.h"

namespace glass {
namespace {

// The first of the padded dimensions.
int64_t first_padded(IntList sizes, IntList padding) {
  check(padding.size() % 2 == 0, "the padding {} must come in pairs", padding);
  check(padding.size() / 2 <= sizes.size(),
        "the padding {} has more pairs than shape {} has dimensions", padding, sizes);
  return sizes.size() - padding.size() / 2;
}

Dims padded_sizes(IntList sizes, IntList padding, std::string_view mode) {
  const bool copies_edges = mode == "reflect" || mode == "replicate";
  check(copies_edges || mode == "constant" || mode == "circular", ErrorKind::NotImplemented,
        "the mode must be constant, reflect, replicate or circular, not '{}'", mode);
  const int64_t first = first_padded(sizes, padding);
  check(
      mode == "constant" ||
          (first >= 1 && first <= 2 && padding.size() >= 2 && padding.size() <= 6),
      ErrorKind::NotImplemented,
      "mode '{}' pads the 1 to 3 dimensions that follow the batch and the channels, so the padding "
      "{} does not suit shape {}",
      mode, padding, sizes);
  check(!copies_edges || element_count(sizes.from(first - 1)) > 0,
        "only the batch may be empty, but the shape is {}", sizes);
  Dims padded(sizes);
  for (int64_t dim = first; dim < sizes.size(); ++dim) {
    const Margin margin(padding, dim, sizes.size());
    const int64_t widest = std::max(margin.before, margin.after);
    padded[dim] = checked_add(checked_add(sizes[dim], margin.before), margin.after);
    check(copies_edges ? padded[dim] > 0 : margin.kept(sizes[dim]) >= 0,
          "the padding {} crops too much from dimension {} of shape {}", padding, dim, sizes);
    check(mode != "reflect" || widest < sizes[dim],
          "the padding {} must be narrower than dimension {} of shape {} to reflect it", padding,
          dim, sizes);
    check(mode != "circular" || widest <= margin.kept(sizes[dim]),
          "the padding {} would wrap around dimension {} of shape {} more than once", padding, dim,
          sizes);
  }
  return padded;
}

TensorSpec padded_from_edges(const Tensor& input, IntList padding, std::string_view mode) {
  const Dims sizes = padded_sizes(input.sizes(), padding, mode);
  return {sizes, input.dtype(), input.suggested_format()};
}

}  // namespace

TensorSpec shape::constant_pad(const Tensor& input, IntList pad, Scalar value) {
  const Dims sizes = padded_sizes(input.sizes(), pad, "constant");
  if (std::any_of(pad.begin(), pad.end(), [](int64_t width) { return width > 0; })) {
    value.check_fits(input.dtype());
    return {sizes, input.dtype(), input.suggested_format()};
  }
  // Cropping alone is a clone of a view.
  return TensorSpec::like(input.alias(sizes, input.strides(), input.offset()));
}

TensorSpec shape::reflection_pad(const Tensor& input, IntList padding) {
  return padded_from_edges(input, padding, "reflect");
}

TensorSpec shape::replication_pad(const Tensor& input, IntList padding) {
  return padded_from_edges(input, padding, "replicate");
}

TensorSpec shape::circular_pad(const Tensor& input, IntList padding) {
  return {padded_sizes(input.sizes(), padding, "circular"), input.dtype()};
}

TensorSpec shape::pad_backward(const Tensor& grad_output, IntList sizes, IntList padding,
                               std::string_view mode) {
  element_count(sizes);  // refuses negative sizes
  check(mode != "constant" && grad_output.sizes() == padded_sizes(sizes, padding, mode),
        "a gradient of shape {} does not belong to shape {} with {} padding {}",
        grad_output.sizes(), sizes, mode, padding);
  return {sizes, grad_output.dtype(), grad_output.suggested_format()};
}

Tensor composite::pad(const Tensor& input, IntList pad, std::string_view mode,
                      std::optional<double> value) {
  if (mode == "constant") return ops::constant_pad_nd(input, pad, value.value_or(0));
  padded_sizes(input.sizes(), pad, mode);
  check(value.value_or(0) == 0, "mode '{}' takes no value, but {} was given", mode,
        value.value_or(0));
  if (mode == "circular") return ops::_circular_pad(input, pad);
  const bool reflects = mode == "reflect";
  switch (pad.size() / 2) {
    case 1:
      return reflects ? ops::_reflection_pad1d(input, pad) : ops::_replication_pad1d(input, pad);
    case 2:
      return reflects ? ops::_reflection_pad2d(input, pad) : ops::_replication_pad2d(input, pad);
    default:
      return reflects ? ops::_reflection_pad3d(input, pad) : ops::_replication_pad3d(input, pad);
  }
}

Tensor gradient::constant_pad(const Tensor& grad, IntList pad) {
  Dims undone(pad);
  for (int64_t& width : undone) width = -width;
  return ops::constant_pad_nd(grad, undone);
}

}  // namespace glass
