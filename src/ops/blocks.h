// The sliding blocks of im2col and col2im, which their shape rules and kernels share.
#pragma once

#include "core/tensor.h"

namespace glass {

// The blocks along one axis of an image.
struct BlockAxis {
  int64_t pixels, kernel_size, dilation, padding, stride;
  int64_t blocks;
};

// Checks the settings, and returns the axes of the height and the width.
std::array<BlockAxis, 2> block_axes(IntList image, IntList kernel_size, IntList dilation,
                                    IntList padding, IntList stride);

}  // namespace glass
