// Copies and conversions for kernels to use directly, without a trip through the dispatcher.
#pragma once

#include "core/tensor.h"

namespace glass::cpu {

// `source` is broadcast to the shape of `target` and converted to its dtype.
void copy_elements(const Tensor& target, const Tensor& source);
void fill_elements(const Tensor& target, Scalar value);

// These return `tensor` itself if it is already as asked, or undefined.
Tensor contiguous(const Tensor& tensor, MemoryFormat format = MemoryFormat::Contiguous);
Tensor contiguous(const Tensor& tensor, DType dtype,
                  MemoryFormat format = MemoryFormat::Contiguous);
// Keeps the order of the strides.
Tensor converted(const Tensor& tensor, DType dtype);

// Converts one run of elements. The steps are in bytes.
using ConvertLoop = void (*)(char* target, int64_t target_step, const char* source,
                             int64_t source_step, int64_t count);
// One of the two dtypes must be a hub, unless they are the same. The hubs are bool, int64, float32
// and float64; other pairs go through one, which keeps the loops few.
ConvertLoop find_convert_loop(DType to, DType from);
bool is_conversion_hub(DType dtype);

}  // namespace glass::cpu
