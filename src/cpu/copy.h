// Copies and conversions for kernels to use directly, without a trip through the dispatcher.
#pragma once

#include "core/tensor.h"
#include "cpu/convert.h"

namespace glass::cpu {

class StridedLoop;

// `source` is broadcast to the shape of `target` and converted to its dtype.
void copy_elements(const Tensor& target, const Tensor& source);
// Copies the loop's second operand into its first. Both have this dtype.
void copy_along(const StridedLoop& loop, DType dtype);
void fill_elements(const Tensor& target, Scalar value);

// These return `tensor` itself if it is already as asked, or undefined.
Tensor contiguous(const Tensor& tensor, MemoryFormat format = MemoryFormat::Contiguous);
Tensor contiguous(const Tensor& tensor, DType dtype,
                  MemoryFormat format = MemoryFormat::Contiguous);
// Keeps the order of the strides.
Tensor converted(const Tensor& tensor, DType dtype);

}  // namespace glass::cpu
