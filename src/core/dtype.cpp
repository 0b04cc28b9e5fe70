// Names and promotion of dtypes.
#include "core/dtype.h"

#include <algorithm>
#include <atomic>

#include "core/error.h"

namespace glass {
namespace {

std::atomic<DType> the_default = DType::Float32;

}  // namespace

std::string to_string(DType dtype) {
  constexpr const char* names[dtype_count] = {
      "bool",   "uint8",   "int8",     "int16",   "int32",   "int64",     "uint16",    "uint32",
      "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<int>(dtype)];
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  check(is_floating(high) || !(is_wide_unsigned(low) || is_wide_unsigned(high)),
        "there is no promotion between {} and {}; convert one with .to()", a, b);
  // Neither of these pairs' members can hold the other.
  if (low == DType::UInt8 && high == DType::Int8) return DType::Int16;
  if (low == DType::Float16 && high == DType::BFloat16) return DType::Float32;
  if (low == DType::Float64 && high == DType::Complex64) return DType::Complex128;
  return high;
}

DType default_dtype() { return the_default.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  check(is_floating(dtype), ErrorKind::Type, "the default dtype must be floating-point, not {}",
        dtype);
  the_default = dtype;
}

void fail_unsupported(DType dtype) {
  fail(ErrorKind::NotImplemented, "not implemented for tensors of dtype {}", dtype);
}

}  // namespace glass
