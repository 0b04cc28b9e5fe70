// What the pooling ops' shape rules, gradients and kernels share.
#pragma once

#include "core/tensor.h"

namespace glass {

// Images are [batch,] channels, and then `spatial` dimensions.
bool has_channels_last(IntList sizes, IntList strides, int64_t spatial);
Dims image_strides(IntList sizes, int64_t spatial, bool channels_last);

// The narrowest dtype that the kernels have for positions within one channel of `input`.
DType position_dtype(const Tensor& input, int64_t spatial);

namespace gradient {

// The elements of `images` that max pooling chose. This is the gradient of its backward op.
Tensor take_maxima(const Tensor& images, const Tensor& indices, int64_t spatial);

}  // namespace gradient
}  // namespace glass
