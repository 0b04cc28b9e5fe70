// Loading every other element, for strides of two and for pairs of coordinates.
#pragma once

#include <utility>

#include "cpu/simd.h"

namespace glass::simd {
namespace {

// `high` starts one element early, so that neither load reaches past the last element wanted.
template <class V, int... Lane>
inline V every_other(V low, V high, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(low, high,
                                 (2 * Lane + (2 * Lane >= static_cast<int>(sizeof...(Lane))))...);
}

// source[0], source[2], source[4], ...
template <class T>
inline Vec<T> load_every_other(const T* source) {
  return every_other(load(source), load(source + lanes<T> - 1),
                     std::make_integer_sequence<int, lanes<T>>{});
}

}  // namespace
}  // namespace glass::simd
