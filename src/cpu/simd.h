// Vectors of exactly one register, and the few operations that C++ operators do not give them.
// Only the simd*.h files know one instruction set from another. This one includes nothing, so that
// code generated at run time compiles quickly.
//
// `Vec<T>` is the compiler's own vector type: arithmetic, comparisons, `mask ? a : b` and `v[lane]`
// all work, and a scalar operand is broadcast.
#pragma once

#if defined(GLASS_ISA_AVX512) || defined(__AVX512F__)
#define GLASS_REGISTER_BYTES 64
#elif defined(__AVX2__)
#define GLASS_REGISTER_BYTES 32
#else
#define GLASS_REGISTER_BYTES 16
#endif

namespace glass::simd {
namespace {

inline constexpr int register_bytes = GLASS_REGISTER_BYTES;
#if GLASS_REGISTER_BYTES == 64 || defined(__aarch64__)
inline constexpr int register_count = 32;
#else
inline constexpr int register_count = 16;
#endif

template <class T, int Bytes = register_bytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
  typedef T type __attribute__((vector_size(Bytes)));
};
template <class T>
using Vec = typename VectorOf<T>::type;
using Floats = Vec<float>;
using Doubles = Vec<double>;

template <class T>
inline constexpr int lanes = register_bytes / sizeof(T);

template <class V>
concept Vector = sizeof(V) == register_bytes && requires(V v) { v[0] + v[0]; };
template <class V>
inline auto first_lane(V value) {
  return value[0];
}
template <class V>
using Element = decltype(first_lane(V{}));
// What a comparison gives: integers of the lanes' width, all ones for true.
template <Vector V>
using Mask = decltype(V{} < V{});

template <class To, class From>
inline To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};  // subtracting zero keeps the sign of a zero, so it compiles to nothing
}

// 0, 1, 2, ...
template <class V>
inline V lane_numbers() {
  V numbers{};
  for (int lane = 0; lane < lanes<Element<V>>; ++lane) numbers[lane] = lane;
  return numbers;
}

// True in the first `count` lanes of a Vec<T>, where 0 <= count <= lanes<T>.
template <class T>
inline Mask<Vec<T>> first_lanes(long count) {
  using Integers = Mask<Vec<T>>;
  return lane_numbers<Integers>() < static_cast<Element<Integers>>(count);
}

template <class T>
inline Vec<T> load(const T* source) {
  Vec<T> value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
inline void store(T* target, Vec<T> value) {
  // Stored as a vector of T, not as bytes, so the compiler knows that it changes nothing but T's.
  // NOLINTNEXTLINE(modernize-use-using)
  typedef T Unaligned __attribute__((vector_size(register_bytes), aligned(alignof(T))));
  *reinterpret_cast<Unaligned*>(target) = value;
}

// Loads min(count, lanes) elements and touches no memory beyond them. The other lanes are zero.
template <class T>
inline Vec<T> load(const T* source, long count) {
  if (count >= lanes<T>) [[likely]] {
    return load(source);
  }
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) {
    const auto* floats = reinterpret_cast<const float*>(source);
    return bit_cast<Vec<T>>(__builtin_ia32_loadups512_mask(floats, Floats{}, (1U << count) - 1));
  }
#elif defined(__AVX2__) && GLASS_REGISTER_BYTES == 32
  if constexpr (sizeof(T) == 4) {
    const auto* floats = reinterpret_cast<const Floats*>(source);
    return bit_cast<Vec<T>>(__builtin_ia32_maskloadps256(floats, first_lanes<float>(count)));
  }
#endif
  if constexpr (lanes<T> == 2) return Vec<T>{count > 0 ? source[0] : T{}};
  Vec<T> value{};
  __builtin_memcpy(&value, source, count * sizeof(T));
  return value;
}

// The same, with `filler` in the other lanes.
template <class T>
inline Vec<T> load(const T* source, long count, T filler) {
  if (count >= lanes<T>) [[likely]] {
    return load(source);
  }
  return first_lanes<T>(count) ? load(source, count) : splat(filler);
}

// Stores the first min(count, lanes) lanes.
template <class T>
inline void store(T* target, Vec<T> value, long count) {
  if (count >= lanes<T>) [[likely]] {
    return store(target, value);
  }
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4) {
    auto* floats = reinterpret_cast<float*>(target);
    return __builtin_ia32_storeups512_mask(floats, bit_cast<Floats>(value), (1U << count) - 1);
  }
#elif defined(__AVX2__) && GLASS_REGISTER_BYTES == 32
  if constexpr (sizeof(T) == 4) {
    auto* floats = reinterpret_cast<Floats*>(target);
    return __builtin_ia32_maskstoreps256(floats, first_lanes<float>(count),
                                         bit_cast<Floats>(value));
  }
#endif
  if constexpr (lanes<T> == 2) {
    if (count > 0) target[0] = value[0];
  } else {
    const Vec<T> copy = value;
    __builtin_memcpy(target, &copy, count * sizeof(T));
  }
}

#if defined(__AVX512F__) || (defined(__FMA__) && GLASS_REGISTER_BYTES == 32) || defined(__aarch64__)
inline constexpr bool has_fused_multiply_add = true;
#else
inline constexpr bool has_fused_multiply_add = false;
#endif

// a * b + c, rounded once wherever the CPU can.
template <Vector V>
inline V fma(V a, V b, V c) {
#if defined(__clang__)
#pragma clang fp contract(fast)
  return a * b + c;
#else
  [[maybe_unused]] constexpr bool single = sizeof(Element<V>) == 4;
#if defined(__AVX512F__)
  constexpr int current_rounding = 4;
  if constexpr (single) return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, current_rounding);
  if constexpr (!single) return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, current_rounding);
#elif defined(__FMA__) && GLASS_REGISTER_BYTES == 32
  if constexpr (single) return __builtin_ia32_vfmaddps256(a, b, c);
  if constexpr (!single) return __builtin_ia32_vfmaddpd256(a, b, c);
#elif defined(__aarch64__)
  if constexpr (single) return __builtin_aarch64_fmav4sf(a, b, c);
  if constexpr (!single) return __builtin_aarch64_fmav2df(a, b, c);
#else
  return a * b + c;
#endif
#endif
}

// One instruction each. If either is NaN, the result is `b`.
template <Vector V>
inline V max(V a, V b) {
  return a > b ? a : b;
}
template <Vector V>
inline V min(V a, V b) {
  return a < b ? a : b;
}

// Applies a scalar function to each lane. The compiler turns simple ones into one instruction.
template <Vector V, class Function>
inline V each_lane(V value, Function function) {
  V result;
#pragma GCC unroll 16
  for (int lane = 0; lane < lanes<Element<V>>; ++lane) result[lane] = function(value[lane]);
  return result;
}

inline Floats sqrt(Floats x) {
  return each_lane(x, [](float lane) { return __builtin_sqrtf(lane); });
}
inline Doubles sqrt(Doubles x) {
  return each_lane(x, [](double lane) { return __builtin_sqrt(lane); });
}

// Combines the lanes pairwise, by halves.
template <class V, class Combine>
inline auto fold_lanes(V value, Combine combine) {
  using T = Element<V>;
  if constexpr (sizeof(V) == 2 * sizeof(T)) {
    return static_cast<T>(combine(value[0], value[1]));
  } else {
    typename VectorOf<T, sizeof(V) / 2>::type halves[2];
    __builtin_memcpy(halves, &value, sizeof value);
    return fold_lanes(combine(halves[0], halves[1]), combine);
  }
}

template <Vector V>
inline Element<V> sum_lanes(V value) {
  return fold_lanes(value, [](auto a, auto b) { return a + b; });
}
template <Vector V>
inline Element<V> max_lanes(V value) {
  return fold_lanes(value, [](auto a, auto b) { return a > b ? a : b; });
}
template <Vector V>
inline bool any_lane(V mask) {
  return fold_lanes(mask, [](auto a, auto b) { return a | b; }) != 0;
}

}  // namespace
}  // namespace glass::simd
