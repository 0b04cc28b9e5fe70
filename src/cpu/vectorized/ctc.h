// The inner loops of the CTC loss, which run over the states or the classes of one frame.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

template <Isa isa, class T>
struct CtcLoops {
  // Adds up, in log space, the three ways into each state. `before` can be read from index -2, and
  // `skip_cost` is 0 for a state that a path may skip into, and minus infinity for the others.
  static void arrive(T* arrivals, const T* before, const T* skip_cost, int64_t count);
  static void scaled_exp(T* result, const T* logs, T scale, int64_t count);
};

}  // namespace glass::cpu
