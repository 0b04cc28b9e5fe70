// Adds up the terms of a loss as it makes them.
#include "cpu/vectorized/loss.h"

#include "cpu/simd.h"

namespace glass::cpu {

using namespace simd;

template <Isa isa, class T>
double LossLoops<isa, T>::huber_sum(const T* input, const T* target, T threshold, int64_t count) {
  constexpr T half = 0.5;
  constexpr int64_t run = 32 * lanes<T>;  // short enough to sum accurately in T
  double total = 0;
  for (int64_t start = 0; start < count; start += run) {
    Vec<T> sum{};
    for (int64_t i = start; i < start + run && i < count; i += lanes<T>) {
      const Vec<T> difference = load(input + i, count - i) - load(target + i, count - i);
      const Vec<T> distance = max(difference, -difference);
      sum += distance > threshold ? threshold * (distance - half * threshold)
                                  : half * distance * distance;
    }
    total += sum_lanes(sum);
  }
  return total;
}

template struct LossLoops<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct LossLoops<this_isa, double>;
#endif

}  // namespace glass::cpu
