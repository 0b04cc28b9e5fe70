// The inner loop of dropout.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

template <Isa isa, class T>
struct DropoutLoop {
  // Element i is multiplied by `scale` if a 32-bit hash of `key` and i is at least `threshold`,
  // and otherwise by zero. `target` may be `source`.
  static void run(T* target, const T* source, int64_t count, uint64_t key, uint32_t threshold,
                  T scale);
};

}  // namespace glass::cpu
