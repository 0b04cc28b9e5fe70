// What attention does to each weight: the exponential, and dropout.
#pragma once

#include "cpu/simd_math.h"
#include "cpu/vectorized/attention.h"

namespace glass::cpu {
namespace {

using simd::lanes;
using simd::Vec;

// e^x for x <= 0. It is simd::exp without the care for overflow and for subnormal results, which
// would only slow down the product that follows.
inline simd::Floats weight_of(simd::Floats x) {
  using simd::splat;
  x = simd::max(splat(-88.0F), x);
  const simd::Floats rounder =
      splat(0x1.8p23F + 127);  // leaves the biased exponent in the low bits
  const simd::Floats shifted = simd::fma(x, splat(1.44269504F), rounder);
  const simd::Floats n = shifted - rounder;
  const simd::Floats r =
      simd::fma(n, splat(-3.19461849e-5F), simd::fma(n, splat(-0.693115234375F), x));
  return simd::polynomial(r, 1, 1, 0.5, 0.16666576, 0.041666467, 0.008363175, 0.0013933644) *
         simd::bit_cast<simd::Floats>(simd::bit_cast<Vec<unsigned>>(shifted) << 23);
}
inline simd::Doubles weight_of(simd::Doubles x) { return simd::exp(x); }

// The dropout factors of one row of weights: 0, or what makes up for the weights that are dropped.
template <class T>
class RowDropout {
 public:
  RowDropout(AttentionDropout dropout, int64_t row)
      : threshold_(static_cast<T>(dropout.probability * 0x1p24)),
        factor_(dropout.probability < 1 ? static_cast<T>(1 / (1 - dropout.probability)) : 0) {
    state_ = dropout.seed + static_cast<uint64_t>(row) * 0x9E3779B97F4A7C15;
    for (int round = 0; round < 2; ++round) state_ = (state_ ^ state_ >> 32) * 0xD6E8FEB86659FD93;
    state_ ^= state_ >> 32;
  }

  Vec<T> factors(int64_t first_key) const {
    using Words = typename simd::VectorOf<uint32_t, lanes<T> * 4>::type;
    using Signed = typename simd::VectorOf<int32_t, lanes<T> * 4>::type;
    Words bits = __builtin_convertvector(simd::lane_numbers<simd::Mask<Vec<T>>>(), Words);
    bits = (bits + static_cast<uint32_t>(state_ + first_key)) * 0x9E3779B1U;
    bits = (bits ^ bits >> 16 ^ static_cast<uint32_t>(state_ >> 32)) * 0x7FEB352DU;
    bits = (bits ^ bits >> 15) * 0x846CA68BU;
    const Vec<T> draw = __builtin_convertvector(simd::bit_cast<Signed>(bits >> 8), Vec<T>);
    return draw >= threshold_ ? simd::splat(factor_) : Vec<T>{};
  }

 private:
  uint64_t state_;
  T threshold_;
  T factor_;
};

}  // namespace
}  // namespace glass::cpu
