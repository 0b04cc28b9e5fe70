// Distances from one point to many, and their gradients. A norm is a way to take in one difference,
// a way to finish the total, and the slope of the distance along one difference.
#include "cpu/vectorized/distances.h"

#include "cpu/simd_math.h"

namespace glass::cpu {
namespace {

using simd::lanes;
using simd::splat;
using simd::Vec;

// A long sum is made in stretches, which keeps its rounding error small.
constexpr int64_t stretch = 256;

template <class V>
V sign_of(V x) {
  return x > 0 ? V{} + 1 : x < 0 ? V{} - 1 : x;
}

template <class V>
struct Summing {
  V combine(V a, V b) const { return a + b; }
  V finish(V total) const { return total; }
};

template <class V>
struct Counting : Summing<V> {
  V term(V gap) const { return simd::abs(sign_of(gap)); }
  V slope(V /*gap*/, V /*distance*/) const { return V{}; }
};

template <class V>
struct Manhattan : Summing<V> {
  V term(V gap) const { return simd::abs(gap); }
  V slope(V gap, V /*distance*/) const { return sign_of(gap); }
};

template <class V>
struct Euclidean : Summing<V> {
  V term(V gap) const { return gap * gap; }
  V finish(V total) const { return simd::sqrt(total); }
  V slope(V gap, V distance) const { return distance == 0 ? V{} : gap / distance; }
};

template <class V>
struct Largest : Summing<V> {
  V term(V gap) const { return simd::abs(gap); }
  V combine(V a, V b) const { return a != a ? a : simd::max(a, b); }
  V slope(V gap, V distance) const { return simd::abs(gap) == distance ? sign_of(gap) : V{}; }
};

template <class V>
struct Power : Summing<V> {
  V term(V gap) const { return simd::pow(simd::abs(gap), p); }
  V finish(V total) const { return simd::pow(total, 1 / p); }
  V slope(V gap, V distance) const {
    const V size = simd::pow(simd::abs(gap) / distance, p - 1);
    return ((gap == 0) | (distance == 0)) ? V{} : sign_of(gap) * size;
  }
  V p;
};

template <class T, class Body>
void with_norm(double p, const Body& body) {
  using V = Vec<T>;
  if (p == 2) return body(Euclidean<V>());
  if (p == 1) return body(Manhattan<V>());
  if (p == 0) return body(Counting<V>());
  if (p == __builtin_inf()) return body(Largest<V>());
  body(Power<V>{{}, splat(static_cast<T>(p))});
}

// The distances to the others from `first` on: `Vectors` whole vectors, or one that may be partial.
template <int Vectors, class T, class Norm>
void measure(const PointAndOthers<T>& points, int64_t first, Norm norm, T* results) {
  const int64_t count = Vectors > 1 ? lanes<T> : points.count - first;
  Vec<T> totals[Vectors] = {};
  for (int64_t k = 0; k < points.coordinates;) {
    Vec<T> parts[Vectors] = {};
    const int64_t end = points.coordinates - k < stretch ? points.coordinates : k + stretch;
    for (const T* row = points.others + k * points.stride + first; k < end;
         ++k, row += points.stride) {
      const Vec<T> own = splat(points.point[k]);
#pragma GCC unroll 4
      for (int64_t v = 0; v < Vectors; ++v) {
        parts[v] = norm.combine(parts[v], norm.term(own - simd::load(row + v * lanes<T>, count)));
      }
    }
#pragma GCC unroll 4
    for (int64_t v = 0; v < Vectors; ++v) totals[v] = norm.combine(totals[v], parts[v]);
  }
#pragma GCC unroll 4
  for (int64_t v = 0; v < Vectors; ++v) {
    simd::store(results + first + v * lanes<T>, norm.finish(totals[v]), count);
  }
}

}  // namespace

template <Isa isa, class T>
void DistanceKernels<isa, T>::distances(const PointAndOthers<T>& points, T* results) {
  with_norm<T>(points.p, [&](auto norm) {
    int64_t j = 0;
    for (; j + 4 * lanes<T> <= points.count; j += 4 * lanes<T>)
      measure<4>(points, j, norm, results);
    for (; j < points.count; j += lanes<T>) measure<1>(points, j, norm, results);
  });
}

template <Isa isa, class T>
void DistanceKernels<isa, T>::gradient(const PointAndOthers<T>& points, const T* distances,
                                       const T* grads, T* result) {
  with_norm<T>(points.p, [&](auto norm) {
    for (int64_t k = 0; k < points.coordinates; ++k) {
      const T *const row = points.others + k * points.stride, own = points.point[k];
      double total = 0;
      for (int64_t j = 0; j < points.count;) {
        Vec<T> part{};
        for (int64_t i = 0; i < stretch && j < points.count; ++i, j += lanes<T>) {
          const int64_t left = points.count - j;
          const Vec<T> gap = own - simd::load(row + j, left);
          part += norm.slope(gap, simd::load(distances + j, left)) * simd::load(grads + j, left);
        }
        total += simd::sum_lanes(part);
      }
      result[k] = static_cast<T>(total);
    }
  });
}

template struct DistanceKernels<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct DistanceKernels<this_isa, double>;
#endif

}  // namespace glass::cpu
