// The loops that convert a run of elements from one dtype to another.
#pragma once

#include "core/dtype.h"
#include "cpu/isa.h"

namespace glass::cpu {

// The steps are in bytes.
using ConvertLoop = void (*)(char* target, int64_t target_step, const char* source,
                             int64_t source_step, int64_t count);

// Pairs of dtypes that include no hub go through one, which keeps the loops few.
constexpr bool is_conversion_hub(DType dtype) {
  return dtype == DType::Bool || dtype == compute_dtype(dtype);
}

template <Isa isa>
struct Conversions {
  static ConvertLoop find(DType to, DType from);
};

// One of the two dtypes must be a hub, unless they are the same.
inline ConvertLoop find_convert_loop(DType to, DType from) {
  return with_isa([&]<Isa isa>() { return Conversions<isa>::find(to, from); });
}

}  // namespace glass::cpu
