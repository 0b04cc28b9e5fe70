// Shape rules of the rearrangements of images.
#include "ops/blocks.h"

#include "generated/blocks.h"

namespace glass {
namespace {

void check_pair(IntList values, std::string_view name, int64_t least) {
  check(values.size() == 2, "{} needs 2 values, but is {}", name, values);
  for (const int64_t value : values) {
    check(value >= least && value <= INT32_MAX, "{} must be from {} to {}, but is {}", name, least,
          INT32_MAX, values);
  }
}

// The sizes of the batch, if there is one before the `rank` dimensions of a sample.
Dims batch_of(const Tensor& input, int64_t rank) {
  check((input.dim() == rank || input.dim() == rank + 1) &&
            element_count(input.sizes().last(rank)) > 0,
        "expected {} dimensions that are not empty, after an optional batch, but the input has "
        "shape {}",
        rank, input.sizes());
  if (is_integer(input.dtype())) fail_unsupported(input.dtype());
  return input.sizes().first(input.dim() - rank);
}

}  // namespace

std::array<BlockAxis, 2> block_axes(IntList image, IntList kernel_size, IntList dilation,
                                    IntList padding, IntList stride) {
  check_pair(image, "the image's size", 1);
  check_pair(kernel_size, "kernel_size", 1);
  check_pair(dilation, "dilation", 1);
  check_pair(padding, "padding", 0);
  check_pair(stride, "stride", 1);
  const auto axis = [&](int64_t dim) -> BlockAxis {
    const int64_t room = image[dim] + 2 * padding[dim] - dilation[dim] * (kernel_size[dim] - 1) - 1;
    check(room >= 0,
          "kernel_size {} with dilation {} and padding {} does not fit in an image of {}",
          kernel_size, dilation, padding, image);
    return {image[dim],   kernel_size[dim], dilation[dim],
            padding[dim], stride[dim],      room / stride[dim] + 1};
  };
  return {axis(0), axis(1)};
}

TensorSpec shape::im2col(const Tensor& input, IntList kernel_size, IntList dilation,
                         IntList padding, IntList stride) {
  Dims sizes = batch_of(input, 3);
  const auto [rows, columns] =
      block_axes(input.sizes().last(2), kernel_size, dilation, padding, stride);
  sizes.append({checked_multiply(input.size(-3), element_count(kernel_size)),
                checked_multiply(rows.blocks, columns.blocks)});
  return {sizes, input.dtype()};
}

TensorSpec shape::col2im(const Tensor& input, IntList output_size, IntList kernel_size,
                         IntList dilation, IntList padding, IntList stride) {
  Dims sizes = batch_of(input, 2);
  const auto [rows, columns] = block_axes(output_size, kernel_size, dilation, padding, stride);
  const int64_t block = element_count(kernel_size);
  check(input.size(-2) % block == 0,
        "the columns of an input of shape {} do not hold whole blocks of kernel_size {}",
        input.sizes(), kernel_size);
  check(input.size(-1) == checked_multiply(rows.blocks, columns.blocks),
        "an image of {} has {} by {} sliding blocks, but the input (shape {}) has {} columns",
        output_size, rows.blocks, columns.blocks, input.sizes(), input.size(-1));
  sizes.append({input.size(-2) / block, output_size[0], output_size[1]});
  return {sizes, input.dtype()};
}

TensorSpec shape::channel_shuffle(const Tensor& input, int64_t groups) {
  check(input.dim() > 2, "expected an input of more than 2 dimensions, but it has shape {}",
        input.sizes());
  check(groups > 0 && input.size(1) % groups == 0,
        "the number of channels must be divisible by a positive number of groups, but there are {} "
        "channels and {} groups",
        input.size(1), groups);
  return {input.sizes(), input.dtype(), input.suggested_format()};
}

}  // namespace glass
