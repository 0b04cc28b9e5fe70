// The inner loops of non-maximum suppression and of region alignment, plain enough that the
// compiler vectorizes them.
#include "cpu/vectorized/detection.h"

#include <algorithm>

namespace glass::cpu {

template <Isa isa, class T>
bool DetectionKernels<isa, T>::overlaps_any(const Box<T>& box, const Box<T*>& others, int64_t count,
                                            T threshold) {
  constexpr int64_t block = 64;  // boxes between two chances to stop early
  const auto [left, top, right, bottom, area] = box;
  for (int64_t begin = 0; begin < count; begin += block) {
    const int64_t end = std::min(begin + block, count);
    int hits = 0;
    for (int64_t i = begin; i < end; ++i) {
      const T width = std::min(right, T{others.right[i]}) - std::max(left, T{others.left[i]});
      const T height = std::min(bottom, T{others.bottom[i]}) - std::max(top, T{others.top[i]});
      const T shared = (width > 0 ? width : 0) * (height > 0 ? height : 0);
      hits += shared / (others.area[i] + area - shared) > threshold ? 1 : 0;
    }
    if (hits > 0) return true;
  }
  return false;
}

template <Isa isa, class T>
void DetectionKernels<isa, T>::add_scaled(T* __restrict target, const T* __restrict source,
                                          T weight, int64_t count) {
  for (int64_t i = 0; i < count; ++i) target[i] += weight * source[i];
}

template struct DetectionKernels<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct DetectionKernels<this_isa, double>;
#endif

}  // namespace glass::cpu
