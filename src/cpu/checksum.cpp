// A message is a polynomial over the bits, and its CRC is the remainder modulo a fixed one, P.
// Moving a part of the message n bits later is the same as multiplying that part by x^n mod P.
// Here the highest bit of a remainder stands for x^0, and the lowest for x^31.
#include "cpu/checksum.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/parallel.h"

#ifdef __x86_64__
#include <wmmintrin.h>
#endif

namespace glass::cpu {
namespace {

constexpr uint32_t one = 1U << 31;

constexpr uint32_t times_x(uint32_t a) { return (a >> 1) ^ ((a & 1) * 0xEDB88320U); }

constexpr uint32_t multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a != 0; a <<= 1, b = times_x(b)) product ^= (a >> 31) * b;
  return product;
}

constexpr uint32_t x_to_the(int64_t exponent) {
  uint32_t power = one;
  for (uint32_t square = times_x(one); exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) power = multiply(power, square);
    square = multiply(square, square);
  }
  return power;
}

// What a byte adds to the remainder, by the number of bytes that come after it.
constexpr auto shares = [] {
  std::array<std::array<uint32_t, 256>, 8> table{};
  for (int later = 0; later < 8; ++later) {
    const uint32_t shift = x_to_the(8 * later + 8);
    for (uint32_t byte = 0; byte < 256; ++byte) table[later][byte] = multiply(shift, byte);
  }
  return table;
}();

uint32_t extend_by_table(uint32_t remainder, const char* bytes, int64_t count) {
  for (; count >= 8; count -= 8, bytes += 8) {
    uint64_t word = 0;
    std::memcpy(&word, bytes, 8);
    word ^= remainder;
    remainder = 0;
    for (int at = 0; at < 8; ++at) remainder ^= shares[7 - at][(word >> (8 * at)) & 0xFF];
  }
  for (; count > 0; --count, ++bytes) {
    remainder = (remainder >> 8) ^ shares[0][(remainder ^ static_cast<uint8_t>(*bytes)) & 0xFF];
  }
  return remainder;
}

#ifdef __x86_64__
// Folds the first 128 bytes onto the next 128, again and again, by multiplications without carry.
[[gnu::target("pclmul")]] uint32_t extend_by_folding(uint32_t remainder, const char* bytes,
                                                     int64_t count) {
  constexpr int64_t width = 128;
  constexpr int64_t for_low = int64_t{x_to_the(8 * width + 32)} << 1;
  constexpr int64_t for_high = int64_t{x_to_the(8 * width - 32)} << 1;
  const __m128i factors = _mm_set_epi64x(for_high, for_low);
  __m128i lanes[8];
  std::memcpy(lanes, bytes, width);
  lanes[0] ^= _mm_cvtsi32_si128(static_cast<int>(remainder));
  for (bytes += width, count -= width; count >= width; count -= width) {
    for (__m128i& lane : lanes) {
      __m128i next;
      std::memcpy(&next, bytes, 16);
      bytes += 16;
      lane = next ^ _mm_clmulepi64_si128(lane, factors, 0x00) ^
             _mm_clmulepi64_si128(lane, factors, 0x11);
    }
  }
  char folded[width];
  std::memcpy(folded, lanes, width);
  return extend_by_table(extend_by_table(0, folded, width), bytes, count);
}
#endif

uint32_t checksum_of_block(const char* bytes, int64_t count) {
#ifdef __x86_64__
  if (count >= 256 && __builtin_cpu_supports("pclmul"))
    return ~extend_by_folding(~0U, bytes, count);
#endif
  return ~extend_by_table(~0U, bytes, count);
}

}  // namespace

uint32_t checksum(const char* bytes, int64_t count, FunctionRef<void(int64_t, int64_t)> prepare) {
  constexpr int64_t block = 1 << 18;
  std::vector<uint32_t> sums(divide_up(count, block));
  parallel_tasks(std::ssize(sums), [&](int64_t index) {
    const int64_t begin = index * block;
    const int64_t end = std::min(begin + block, count);
    prepare(begin, end);
    sums[index] =
        multiply(checksum_of_block(bytes + begin, end - begin), x_to_the(8 * (count - end)));
  });
  uint32_t total = 0;
  for (const uint32_t sum : sums) total ^= sum;
  return total;
}

}  // namespace glass::cpu
