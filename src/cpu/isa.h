// Which instruction set the kernels use.
//
// Note [One source, several instruction sets]
// Each file in cpu/vectorized/ is compiled once per instruction set. It defines the members of a
// `template <Isa isa, class T> struct`, and instantiates it for `this_isa`, so the builds have
// different symbols. Everything else in such a file has internal linkage. Inline functions from
// headers are safe too: the builds are linked from the narrowest to the widest, and the linker
// keeps the first copy that it sees. These files work on pointers and sizes, never on Tensors.
#pragma once

#include <type_traits>

namespace glass::cpu {

// On 64-bit Arm the baseline is NEON.
enum class Isa : unsigned char { Baseline, Avx2, Avx512 };

#if defined(GLASS_ISA_AVX512)
inline namespace avx512_build {
inline constexpr Isa this_isa = Isa::Avx512;
}
#elif defined(GLASS_ISA_AVX2)
inline namespace avx2_build {
inline constexpr Isa this_isa = Isa::Avx2;
}
#else
#define GLASS_ISA_BASELINE
inline constexpr Isa this_isa = Isa::Baseline;
#endif

// The widest set that this CPU runs, or the one that GLASSTORCH_ISA names.
Isa active_isa();
bool is_supported(Isa isa);
const char* name_of(Isa isa);

// Calls `body.operator()<isa>()` for the active instruction set.
template <class Body>
decltype(auto) with_isa(const Body& body) {
#if defined(__x86_64__)
  if (active_isa() == Isa::Avx512) return body.template operator()<Isa::Avx512>();
  if (active_isa() == Isa::Avx2) return body.template operator()<Isa::Avx2>();
#endif
  return body.template operator()<Isa::Baseline>();
}

// The same, for kernels whose float64 form is built for the baseline alone to save build time.
template <class T, class Body>
decltype(auto) with_isa_for(const Body& body) {
  if constexpr (std::is_same_v<T, float>) {
    return with_isa(body);
  } else {
    return body.template operator()<Isa::Baseline>();
  }
}

}  // namespace glass::cpu
