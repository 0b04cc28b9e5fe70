// The two 16-bit floating-point formats. They only store: arithmetic happens in float32.
#pragma once

#include <bit>
#include <cstdint>

namespace glass {

// IEEE binary16: 5 bits of exponent and 10 of fraction.
struct Half {
  uint16_t bits;

  Half() = default;
  explicit Half(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7fffffff;
    uint32_t rounded = 0;
    if (magnitude >= 0x47800000) {  // 65536 or more, or NaN
      rounded = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    } else if (magnitude < 0x38800000) {  // subnormal: adding 0.5 rounds it to a multiple of 2^-24
      rounded = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
    } else {
      rounded = (magnitude - (112U << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(rounded | ((word >> 16) & 0x8000));
  }

  operator float() const {
    const uint32_t shifted = (bits & 0x7fffU) << 13;
    const float finite = std::bit_cast<float>(shifted) * 0x1p112F;
    const uint32_t magnitude =
        shifted >= (0x7c00U << 13) ? shifted | 0x7f800000 : std::bit_cast<uint32_t>(finite);
    return std::bit_cast<float>(magnitude | ((bits & 0x8000U) << 16));
  }
};

// The upper half of a float32.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
    bits = static_cast<uint16_t>(is_nan ? 0x7fc0 : (word + 0x7fff + ((word >> 16) & 1)) >> 16);
  }

  operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }
};

}  // namespace glass
