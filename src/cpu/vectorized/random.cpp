// The inner loops of uniform and normal draws.
#include "cpu/vectorized/random.h"

#include "cpu/simd_math.h"

namespace glass::cpu {

using namespace simd;

namespace {

template <class V>
struct Direction {
  V cosine;
  V sine;
};

// An angle in [0, 2 pi] needs little reduction, and one serves both functions: it is a number of
// right angles plus a remainder that is small enough for the Taylor series.
Direction<Floats> direction_of(Floats angle) {
  const auto quarters = __builtin_convertvector(angle * 0.63661977F + 0.5F, Vec<int>);
  const Floats whole = __builtin_convertvector(quarters, Floats);
  const Floats r = angle - whole * 1.5703125F - whole * 4.83826795e-4F;  // the parts of pi / 2
  const Floats cosine = polynomial(r * r, 1, -1 / 2.0, 1 / 24.0, -1 / 720.0, 1 / 40320.0);
  const Floats sine = r * polynomial(r * r, 1, -1 / 6.0, 1 / 120.0, -1 / 5040.0, 1 / 362880.0);
  const Floats sign = (quarters & 2) != 0 ? splat(-1.0F) : splat(1.0F);
  const auto is_odd = (quarters & 1) != 0;
  return {sign * (is_odd ? -sine : cosine), sign * (is_odd ? cosine : sine)};
}

[[maybe_unused]] Direction<Doubles> direction_of(Doubles angle) {
  return {simd::cos(angle), simd::sin(angle)};
}

}  // namespace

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
      const auto [cosine, sine] = direction_of(turn * load(first + half, half));
      store(first, simd::fma(radius * cosine, splat(std), splat(mean)), half);
      store(first + half, simd::fma(radius * sine, splat(std), splat(mean)), half);
    }
  }
}

template struct RandomLoops<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct RandomLoops<this_isa, double>;
#endif

}  // namespace glass::cpu
