// Element types, their promotion rules, and the switches from a dtype to its C++ type.
#pragma once

#include <string>
#include <type_traits>

#include "core/half.h"

namespace glass {

// The wide unsigned types can be stored and converted, but not computed with, as in PyTorch.
// Kernels only copy the complex types: see Note [Complex numbers are pairs].
enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};
inline constexpr int dtype_count = static_cast<int>(DType::Complex128) + 1;

// A value can be cast, without the user asking, to any dtype of its own category or a later one.
enum class Category : uint8_t { Bool, Integer, Floating, Complex };

constexpr Category category_of(DType dtype) {
  if (dtype >= DType::Complex64) return Category::Complex;
  if (dtype >= DType::Float16) return Category::Floating;
  return dtype == DType::Bool ? Category::Bool : Category::Integer;
}
constexpr bool is_floating(DType dtype) { return category_of(dtype) == Category::Floating; }
constexpr bool is_complex(DType dtype) { return category_of(dtype) == Category::Complex; }
constexpr bool is_integer(DType dtype) { return category_of(dtype) == Category::Integer; }
constexpr bool is_integer_or_bool(DType dtype) { return dtype < DType::Float16; }
constexpr bool is_differentiable(DType dtype) { return dtype >= DType::Float16; }
constexpr bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }
constexpr bool is_wide_unsigned(DType dtype) {
  return dtype >= DType::UInt16 && dtype <= DType::UInt64;
}
constexpr bool can_cast(DType from, DType to) { return category_of(from) <= category_of(to); }

// The dtype of a complex dtype's parts. Any other stays as it is.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}
constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

constexpr int64_t element_size(DType dtype) {
  constexpr uint8_t sizes[dtype_count] = {1, 1, 1, 2, 4, 8, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<int>(dtype)];
}

// "float32"
std::string to_string(DType dtype);

// The smallest dtype that both promote to.
DType promote(DType a, DType b);

// The dtype of a Python float, and of floating results made from integers.
DType default_dtype();
void set_default_dtype(DType dtype);

[[noreturn]] void fail_unsupported(DType dtype);

// Each switch calls `body.operator()<T>()` and builds only the types that it names:
//   visit_float(input.dtype(), [&]<class T>() { scale(input.data<T>(), count); });

template <class Body>
decltype(auto) visit_float(DType dtype, const Body& body) {
  if (dtype == DType::Float32) return body.template operator()<float>();
  if (dtype == DType::Float64) return body.template operator()<double>();
  fail_unsupported(dtype);
}

// The types that kernels compute in: float32, float64 and int64.
template <class Body>
decltype(auto) visit_compute(DType dtype, const Body& body) {
  if (dtype == DType::Int64) return body.template operator()<int64_t>();
  return visit_float(dtype, body);
}
constexpr DType compute_dtype(DType dtype) {
  if (is_integer_or_bool(dtype)) return DType::Int64;
  return is_half(dtype) ? DType::Float32 : dtype;
}

// An unsigned integer as wide as an element, for kernels that only move data.
template <class Body>
decltype(auto) visit_width(DType dtype, const Body& body) {
  switch (element_size(dtype)) {
    case 1:
      return body.template operator()<uint8_t>();
    case 2:
      return body.template operator()<uint16_t>();
    case 4:
      return body.template operator()<uint32_t>();
    case 8:
      return body.template operator()<uint64_t>();
    default:
      return body.template operator()<__uint128_t>();
  }
}

// Every real type. It builds the body 13 times, so it suits only small bodies.
template <class Body>
decltype(auto) visit_real(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::Bool:
      return body.template operator()<bool>();
    case DType::UInt8:
      return body.template operator()<uint8_t>();
    case DType::Int8:
      return body.template operator()<int8_t>();
    case DType::Int16:
      return body.template operator()<int16_t>();
    case DType::Int32:
      return body.template operator()<int32_t>();
    case DType::UInt16:
      return body.template operator()<uint16_t>();
    case DType::UInt32:
      return body.template operator()<uint32_t>();
    case DType::UInt64:
      return body.template operator()<uint64_t>();
    case DType::Float16:
      return body.template operator()<Half>();
    case DType::BFloat16:
      return body.template operator()<BFloat16>();
    default:
      return visit_compute(dtype, body);
  }
}

// Converts one element as PyTorch does: a float that is out of an integer's range wraps.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<To> || std::is_class_v<From>) {
    if constexpr (std::is_class_v<To>) return To(static_cast<float>(value));
    if constexpr (!std::is_class_v<To>) return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    if (std::is_same_v<To, uint64_t> && value >= From{0x1p63} && value < From{0x1p64}) {
      return static_cast<To>(value);
    }
    using Wide = std::conditional_t<std::is_same_v<To, int32_t>, int32_t, int64_t>;
    constexpr auto limit = static_cast<From>(sizeof(Wide) == 4 ? 0x1p31 : 0x1p63);
    return static_cast<To>(static_cast<Wide>(value >= -limit && value < limit ? value : -limit));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace glass
