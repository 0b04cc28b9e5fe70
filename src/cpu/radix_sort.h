// A stable counting sort of unsigned integers, a byte at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "core/allocator.h"
#include "core/parallel.h"

namespace glass::cpu {

template <class E>
uint8_t byte_of(const E& entry, int64_t byte) {
  static_assert(std::endian::native == std::endian::little);
  return reinterpret_cast<const uint8_t*>(&entry)[byte];
}

// Orders by one byte, on all the threads. Among equal bytes, a part follows the parts before it.
template <class E>
void sort_by_byte_in_parts(E* to, const E* from, int64_t count, int64_t byte) {
  constexpr int64_t parts = 8;
  int64_t places[parts][256] = {};
  const auto start_of = [=](int64_t part) { return from + count * part / parts; };
  parallel_tasks(parts, [=, &places](int64_t part) {
    int64_t* const counts = places[part];
    std::for_each(start_of(part), start_of(part + 1),
                  [=](const E& entry) { ++counts[byte_of(entry, byte)]; });
  });
  for (int64_t value = 0, next = 0; value < 256; ++value) {
    for (auto& of_part : places) next += std::exchange(of_part[value], next);
  }
  parallel_tasks(parts, [=, &places](int64_t part) {
    int64_t* const next = places[part];
    std::for_each(start_of(part), start_of(part + 1),
                  [=](const E& entry) { to[next[byte_of(entry, byte)]++] = entry; });
  });
}

// Orders the entries by one half of their bytes, from `first_byte` up.
template <class E>
void radix_sort(E* entries, int64_t count, int64_t first_byte) {
  constexpr int key_bytes = sizeof(E) / 2;
  const auto digit = [=](const E& entry, int64_t byte) {
    return byte_of(entry, first_byte + byte);
  };
  // A byte that all entries share, as the high ones of small integers do, is passed over.
  E varying = 0;
  for (int64_t i = 0; i < count; ++i) varying |= entries[i] ^ entries[0];
  const bool is_shared = count >= 4 * elements_per_grain;
  // One thread can count the values of all the bytes in a single pass.
  int64_t places[key_bytes][256] = {};
  for (int64_t i = 0; i < count && !is_shared; ++i) {
#pragma GCC unroll 8
    for (int64_t byte = 0; byte < key_bytes; ++byte) {
      if (digit(varying, byte) != 0) ++places[byte][digit(entries[i], byte)];
    }
  }
  const Scratch<E> spare(count);
  E* from = entries;
  E* to = spare.data();
  for (int64_t byte = 0; byte < key_bytes; ++byte) {
    if (digit(varying, byte) == 0) continue;
    if (is_shared) {
      sort_by_byte_in_parts(to, from, count, first_byte + byte);
    } else {
      int64_t next = 0;
      for (int64_t& place : places[byte]) next += std::exchange(place, next);
      for (int64_t i = 0; i < count; ++i) to[places[byte][digit(from[i], byte)]++] = from[i];
    }
    std::swap(from, to);
  }
  if (from != entries) std::copy_n(from, count, entries);
}

}  // namespace glass::cpu
