// The loops that convert one run of elements. They are plain C++, which the compiler vectorises.
#include "cpu/convert.h"

#include <cstring>

#include "cpu/simd_halves.h"

namespace glass::cpu {
namespace {

template <class To, class From>
void convert_loop(char* target, int64_t target_step, const char* source, int64_t source_step,
                  int64_t count) {
  // Memory from outside can hold any byte where a bool should be.
  const auto read = [](const char* element) {
    if constexpr (std::is_same_v<From, bool> && sizeof(To) == 1) {
      return static_cast<To>(*element != 0 ? 1 : 0);
    } else if constexpr (std::is_same_v<From, bool>) {  // GCC does not vectorise a cast from bool
      const int byte = static_cast<uint8_t>(*element);
      return convert<To>((byte + 255) >> 8);
    } else if constexpr (std::is_same_v<From, float> && sizeof(To) == 1 &&
                         !std::is_same_v<To, bool>) {  // beyond int32, every float wraps to zero
      return static_cast<To>(convert<int32_t>(*reinterpret_cast<const From*>(element)));
    } else {
      return convert<To>(*reinterpret_cast<const From*>(element));
    }
  };
  if (target_step == sizeof(To) && source_step == sizeof(From)) {
    To* __restrict adjacent = reinterpret_cast<To*>(target);
    int64_t i = 0;
    if constexpr (std::is_same_v<To, Half> && std::is_same_v<From, float>) {
      i = simd::narrow_to_halves(target, source, count);
    } else if constexpr (std::is_same_v<To, float> && std::is_same_v<From, Half>) {
      i = simd::widen_halves(target, source, count);
    }
    for (; i < count; ++i) adjacent[i] = read(source + i * sizeof(From));
    return;
  }
  for (; count > 0; --count, target += target_step, source += source_step) {
    *reinterpret_cast<To*>(target) = read(source);
  }
}

template <class T>
void copy_loop(char* target, int64_t target_step, const char* source, int64_t source_step,
               int64_t count) {
  if (target_step == sizeof(T) && source_step == sizeof(T)) {
    std::memmove(target, source, count * sizeof(T));
    return;
  }
  if (target_step == sizeof(T) && -source_step == sizeof(T)) {  // a flip
    char* __restrict adjacent = target;
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(adjacent + i * sizeof(T), source - i * sizeof(T), sizeof(T));
    return;
  }
  if (target_step == sizeof(T) && source_step == 0) {
    T value;
    std::memcpy(&value, source, sizeof value);
    if (value == 0) {
      std::memset(target, 0, count * sizeof(T));
      return;
    }
    for (int64_t i = 0; i < count; ++i) std::memcpy(target + i * sizeof(T), &value, sizeof value);
    return;
  }
  for (; count > 0; --count, target += target_step, source += source_step) {
    std::memcpy(target, source, sizeof(T));
  }
}

template <class Body>
ConvertLoop visit_hub(DType dtype, const Body& body) {
  return dtype == DType::Bool ? body.template operator()<bool>() : visit_compute(dtype, body);
}

}  // namespace

template <Isa isa>
ConvertLoop Conversions<isa>::find(DType to, DType from) {
  if (to == from) return visit_width(to, []<class T>() -> ConvertLoop { return copy_loop<T>; });
  if (is_conversion_hub(to)) {
    return visit_hub(to, [&]<class To>() {
      return visit_real(from, []<class From>() -> ConvertLoop { return convert_loop<To, From>; });
    });
  }
  return visit_hub(from, [&]<class From>() {
    return visit_real(to, []<class To>() -> ConvertLoop { return convert_loop<To, From>; });
  });
}

template struct Conversions<this_isa>;

}  // namespace glass::cpu
