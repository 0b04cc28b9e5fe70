// Dropout of attention's weights, which forward and backward each work out afresh.
#pragma once

#include "cpu/simd.h"
#include "cpu/vectorized/attention.h"

namespace glass::cpu {
namespace {

using simd::lanes;
using simd::Vec;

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
