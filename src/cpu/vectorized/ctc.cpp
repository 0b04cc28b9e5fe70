// The arithmetic of the CTC loss.
#include "cpu/vectorized/ctc.h"

#include "cpu/math/exponential.h"

namespace glass::cpu {

using namespace simd;

template <Isa isa, class T>
void CtcLoops<isa, T>::arrive(T* arrivals, const T* before, const T* skip_cost, int64_t count) {
  const Vec<T> impossible = splat(static_cast<T>(-__builtin_inf()));
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> stay = load(before + i, left);
    const Vec<T> step = load(before + i - 1, left);
    const Vec<T> skip = load(before + i - 2, left) + load(skip_cost + i, left);
    Vec<T> peak = max(max(stay, step), skip);
    peak = peak == impossible ? Vec<T>{} : peak;
    const Vec<T> total = simd::exp(stay - peak) + simd::exp(step - peak) + simd::exp(skip - peak);
    store(arrivals + i, simd::log(total) + peak, left);
  }
}

template <Isa isa, class T>
void CtcLoops<isa, T>::scaled_exp(T* result, const T* logs, T scale, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes<T>) {
    store(result + i, simd::exp(load(logs + i, count - i)) * scale, count - i);
  }
}

template struct CtcLoops<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct CtcLoops<this_isa, double>;
#endif

}  // namespace glass::cpu
