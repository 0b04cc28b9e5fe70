// The inner loops of uniform and normal draws.
#include "cpu/vectorized/random.h"

#include "cpu/simd_math.h"

namespace glass::cpu {

using namespace simd;

template <Isa isa, class T>
void RandomLoops<isa, T>::uniform(const uint32_t* words, T* target, int64_t count, T from, T to)
  requires(sizeof(T) == 4)
{
  const T width = to - from;
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const auto bits = bit_cast<Vec<int>>(load(words + i, count - i) & 0xffffff);
    const Floats unit = __builtin_convertvector(bits, Floats) * 0x1p-24F;
    // Rounded once even where the CPU has no such instruction, so every machine draws the same.
    const Floats value = each_lane(unit, [&](T lane) { return __builtin_fmaf(lane, width, from); });
    store(target + i, value == to ? splat(from) : value, count - i);
  }
}

template <Isa isa, class T>
void RandomLoops<isa, T>::normal(T* values, int64_t blocks, T mean, T std) {
  constexpr int half = normal_block / 2;
  constexpr auto turn = static_cast<T>(6.283185307179586477);
  for (T* block = values; block < values + blocks * normal_block; block += normal_block) {
    for (T* first = block; first < block + half; first += lanes<T>) {
      const Vec<T> radius = simd::sqrt(-2 * simd::log(1 - load(first, half)));
      const Vec<T> angle = turn * load(first + half, half);
      store(first, simd::fma(radius * simd::cos(angle), splat(std), splat(mean)), half);
      store(first + half, simd::fma(radius * simd::sin(angle), splat(std), splat(mean)), half);
    }
  }
}

template struct RandomLoops<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct RandomLoops<this_isa, double>;
#endif

}  // namespace glass::cpu
