// The inner loops of softmax, of its logarithm, and of their gradients.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

inline constexpr int64_t softmax_strip_width = 256;

// `count` lines of `length` elements. With a stride of 1 they are rows, one after another.
// Otherwise they are columns side by side, at most `softmax_strip_width` of them.
struct SoftmaxStrip {
  int64_t count;
  int64_t length;
  int64_t stride;
  bool logarithm;
};

// The softmax of x is e^(x - peak) / total.
template <class T>
struct Normalizer {
  T peak;
  T total;
};

template <Isa isa, class T>
struct SoftmaxKernels {
  // For rows, `normalizers` may give a place to keep each one's.
  static void forward(const SoftmaxStrip& strip, T* result, const T* input,
                      Normalizer<T>* normalizers);
  static void backward(const SoftmaxStrip& strip, T* result, const T* grad, const T* output);
  static void scale(T* result, const T* input, int64_t count, T factor);
};

}  // namespace glass::cpu
