// Fills floating-point ranges.
#include "cpu/vectorized/ranges.h"

#include "cpu/simd.h"

namespace glass::cpu {

template <Isa isa, class T>
void RangeKernels<isa, T>::fill(T* target, int64_t count, double origin, double step,
                                int64_t first) {
  using simd::Doubles;
  constexpr int64_t width = simd::lanes<double>;
  using Rounded = typename simd::VectorOf<T, width * sizeof(T)>::type;
  const auto values_at = [=](Doubles times) {
    if constexpr (sizeof(T) == 8) {
      return simd::each_lane(times, [=](double lane) { return __builtin_fma(step, lane, origin); });
    } else {
      return __builtin_convertvector(origin + step * times, Rounded);
    }
  };
  Doubles times = simd::lane_numbers<Doubles>() + static_cast<double>(first);
  for (; count >= width; count -= width, target += width, times += double{width}) {
    const Rounded values = values_at(times);
    __builtin_memcpy(target, &values, sizeof values);
  }
  const Rounded last = values_at(times);
  __builtin_memcpy(target, &last, count * sizeof(T));
}

template struct RangeKernels<this_isa, float>;
template struct RangeKernels<this_isa, double>;

}  // namespace glass::cpu
