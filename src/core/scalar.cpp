// Moves numbers into and out of tensor elements.
#include "core/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/error.h"

namespace glass {

DType Scalar::dtype() const {
  if (is_complex()) return complex_dtype(default_dtype());
  if (is_floating()) return default_dtype();
  return category_ == Category::Bool ? DType::Bool : DType::Int64;
}

void Scalar::check_fits(DType dtype) const {
  if (glass::is_complex(dtype)) return;
  check(imag_ == 0 || dtype == DType::Bool,
        "the value {} cannot be converted to type {} without overflow", *this, dtype);
  const auto value = to<double>();
  const bool fits = visit_real(dtype, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return true;
    } else if constexpr (std::is_integral_v<T>) {
      const auto lowest = static_cast<double>(Limits::min());
      const auto highest = static_cast<double>(Limits::max());
      if (is_floating()) return value >= lowest && value <= highest;
      // An unsigned type takes negative integers too, which wrap.
      return value >= (Limits::is_signed ? lowest : -highest) && value <= highest;
    } else {
      return !std::isfinite(value) || std::isfinite(static_cast<double>(convert<T>(value)));
    }
  });
  check(fits, "the value {} cannot be converted to type {} without overflow", *this, dtype);
}

Scalar Scalar::load(const void* element, DType dtype) {
  if (glass::is_complex(dtype)) {
    const DType part = real_dtype(dtype);
    const Scalar imag = load(static_cast<const char*>(element) + element_size(part), part);
    return complex(load(element, part).to<double>(), imag.to<double>());
  }
  if (dtype == DType::Bool) return *static_cast<const uint8_t*>(element) != 0;
  return visit_real(dtype, [&]<class T>() -> Scalar {
    T value;
    std::memcpy(&value, element, sizeof value);
    if constexpr (std::is_integral_v<T>) return static_cast<int64_t>(value);
    return static_cast<double>(value);
  });
}

void Scalar::store(void* element, DType dtype) const {
  if (glass::is_complex(dtype)) {
    dtype = real_dtype(dtype);
    Scalar(imag_).store(static_cast<char*>(element) + element_size(dtype), dtype);
  }
  visit_real(dtype, [&]<class T>() {
    const T value = to<T>();
    std::memcpy(element, &value, sizeof value);
  });
}

std::string to_string(const Scalar& scalar) {
  if (scalar.is_complex()) return format_facts("({}+{}j)", {scalar.to<double>(), scalar.imag()});
  if (scalar.is_floating()) return to_string(scalar.to<double>());
  if (scalar.category() == Category::Bool) return scalar.to<bool>() ? "True" : "False";
  return std::to_string(scalar.to<int64_t>());
}

}  // namespace glass
