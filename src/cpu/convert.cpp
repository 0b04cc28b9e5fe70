// The loops that convert one run of elements. They are plain C++, which the compiler vectorises.
#include <cstring>

#include "cpu/copy.h"

namespace glass::cpu {
namespace {

template <class To, class From>
void convert_loop(char* target, int64_t target_step, const char* source, int64_t source_step,
                  int64_t count) {
  // Memory from outside can hold any byte where a bool should be.
  const auto read = [](const char* element) {
    if constexpr (std::is_same_v<From, bool>) {  // GCC does not vectorise a cast from bool
      const int byte = static_cast<uint8_t>(*element);
      return convert<To>((byte + 255) >> 8);
    } else {
      return convert<To>(*reinterpret_cast<const From*>(element));
    }
  };
  if (target_step == sizeof(To) && source_step == sizeof(From)) {
    To* __restrict adjacent = reinterpret_cast<To*>(target);
    for (int64_t i = 0; i < count; ++i) adjacent[i] = read(source + i * sizeof(From));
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

bool is_conversion_hub(DType dtype) {
  return dtype == DType::Bool || dtype == compute_dtype(dtype);
}

ConvertLoop find_convert_loop(DType to, DType from) {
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

}  // namespace glass::cpu
