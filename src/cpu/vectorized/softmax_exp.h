// The exponential of softmax and attention, whose arguments have had their maximum subtracted.
#pragma once

#include "cpu/simd_math.h"

namespace glass::cpu {
namespace {

// e^x for x <= 0. It is quicker than simd::exp, since it cannot overflow and gives zero for results
// below 2^-126.5: there n is -127, whose power has no bits set.
inline simd::Floats exp_nonpositive(simd::Floats x) {
  x = simd::max(simd::splat(-88.0F), x);
  const simd::Exponent n(x, simd::log2_e);
  const simd::Floats power = n.power();
  return simd::fma(simd::expm1_near_zero(simd::add_ln2(x, -n.whole())), power, power);
}
[[maybe_unused]] inline simd::Doubles exp_nonpositive(simd::Doubles x) { return simd::exp(x); }

}  // namespace
}  // namespace glass::cpu
