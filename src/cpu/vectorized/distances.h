// The inner loops of distances, from one point to many. The many lie side by side, so each has a
// lane of its own and points of few coordinates waste none.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

template <class T>
struct PointAndOthers {
  const T* point;
  const T* others;  // coordinate k of point j is at k * stride + j
  int64_t stride;
  int64_t count;
  int64_t coordinates;
  double p;
};

template <Isa isa, class T>
struct DistanceKernels {
  static void distances(const PointAndOthers<T>& points, T* results);
  // The gradient of the one point, from the distances and their gradients.
  static void gradient(const PointAndOthers<T>& points, const T* distances, const T* grads,
                       T* result);
};

}  // namespace glass::cpu
