// The shape rules of region alignment.
#include "generated/detection.h"

namespace glass {
namespace {

Dims pooled_sizes(IntList input_size, DType dtype, const Tensor& regions, IntList output_size) {
  check(input_size.size() == 4, "expected images of shape [N, C, H, W], but they have shape {}",
        input_size);
  check(regions.dim() == 2 && regions.size(1) == 5,
        "expected regions of shape [K, 5], but they have shape {}", regions.sizes());
  check(output_size.size() == 2 && output_size[0] >= 0 && output_size[1] >= 0,
        "output_size must be a height and a width, not {}", output_size);
  if (!is_floating(dtype)) fail_unsupported(dtype);
  check(regions.dtype() == dtype, "the images are {}, but the regions are {}", dtype,
        regions.dtype());
  return {regions.size(0), input_size[1], output_size[0], output_size[1]};
}

}  // namespace

TensorSpec shape::roi_align(const Tensor& input, const Tensor& regions, double /*spatial_scale*/,
                            IntList output_size, int64_t /*sampling_ratio*/, bool /*aligned*/) {
  return {pooled_sizes(input.sizes(), input.dtype(), regions, output_size), input.dtype()};
}

TensorSpec shape::roi_align_backward(const Tensor& grad_output, const Tensor& regions,
                                     double /*spatial_scale*/, IntList input_size,
                                     int64_t /*sampling_ratio*/, bool /*aligned*/) {
  check(grad_output.dim() == 4, "expected a gradient of 4 dimensions, but it has shape {}",
        grad_output.sizes());
  const Dims wanted =
      pooled_sizes(input_size, grad_output.dtype(), regions, grad_output.sizes().last(2));
  check(grad_output.sizes() == IntList(wanted),
        "expected a gradient of shape {}, but it has shape {}", wanted, grad_output.sizes());
  return {input_size, grad_output.dtype()};
}

}  // namespace glass
