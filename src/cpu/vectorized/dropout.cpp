// Makes a dropout mask and applies it in one pass. See Note [A mask made from a key].
#include "cpu/vectorized/dropout.h"

#include "cpu/simd.h"

namespace glass::cpu {

using namespace simd;

template <Isa isa, class T>
void DropoutLoop<isa, T>::run(T* target, const T* source, int64_t count, uint64_t key,
                              uint32_t threshold, T scale) {
  using Words = typename VectorOf<uint32_t, lanes<T> * 4>::type;
  // The counter steps by the golden ratio, and is mixed as in MurmurHash3. Half of the key goes in
  // between the rounds, so that two keys do not give shifted copies of one mask.
  constexpr uint32_t golden = 0x9e3779b9;
  Words counter{};
  for (uint32_t lane = 0; lane < lanes<T>; ++lane) {
    counter[lane] = static_cast<uint32_t>(key) + lane * golden;
  }
  for (int64_t i = 0; i < count; i += lanes<T>, counter += lanes<T> * golden) {
    Words hash = (counter ^ (counter >> 16)) * 0x85ebca6b;
    hash = (hash ^ (hash >> 13) ^ static_cast<uint32_t>(key >> 32)) * 0xc2b2ae35;
    const auto kept = __builtin_convertvector(hash >= threshold, Mask<Vec<T>>);
    store(target + i, load(source + i, count - i) * (kept ? splat(scale) : Vec<T>{}), count - i);
  }
}

template struct DropoutLoop<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct DropoutLoop<this_isa, double>;
#endif

}  // namespace glass::cpu
