// What the random kernels share.
#pragma once

#include "core/dtype.h"
#include "core/generator.h"
#include "cpu/copy.h"

namespace glass::cpu {

// The low 53 bits of a draw, as a fraction in [0, 1).
inline double unit_double(RandomStream& stream) {
  return static_cast<double>(stream.next64() & 0x1fffffffffffff) * 0x1p-53;
}
// The same as `count` calls of unit_double, but faster.
void unit_doubles(RandomStream& stream, double* target, int64_t count);

double standard_normal(RandomStream& stream);

// A fresh contiguous float64 copy of `parameter`, broadcast to the shape of `result`.
inline Tensor doubles_like(const Tensor& result, const Tensor& parameter) {
  Tensor copy = Tensor::empty(result.sizes(), DType::Float64);
  copy_elements(copy, parameter);
  return copy;
}

// The value that a floating dtype would store.
inline double rounded_to(DType dtype, double value) {
  switch (dtype) {
    case DType::Float16:
      return convert<Half>(value);
    case DType::BFloat16:
      return convert<BFloat16>(value);
    case DType::Float32:
      return convert<float>(value);
    default:
      return value;
  }
}

}  // namespace glass::cpu
