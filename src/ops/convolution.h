// What the shape rules, kernels and gradient formulas of convolution share.
#pragma once

#include "core/tensor.h"

namespace glass {

// A stride, padding or dilation may be one number for all axes.
inline int64_t along(IntList setting, int64_t axis) {
  return setting[setting.size() > 1 ? axis : 0];
}

namespace gradient {

// Of a convolution's result and of its input's gradient: channels-last if either operand is.
MemoryFormat convolution_format(const Tensor& input, const Tensor& weight);

Tensor convolution_weight(const Tensor& grad, const Tensor& input, const Tensor& weight,
                          IntList stride, IntList padding, IntList dilation, bool transposed,
                          int64_t groups);
Tensor convolution_bias(const Tensor& grad);

}  // namespace gradient
}  // namespace glass
