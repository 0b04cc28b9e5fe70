// The inner loops of the normalizations, each on one thread.
//
// Note [Variance in one pass]
// A pass adds up the deviations from a centre, and their squares. The variance is then a difference
// that cancels badly only if the centre is far from the mean, and the sums themselves tell whether
// it was. If so the pass is repeated about the mean that it found. So the usual data is read once,
// and any data gets an accurate variance.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

// The sums of u and of u * (input - centre). Going forward u is input - centre too, and going
// backward it is the gradient.
struct CentredSums {
  void add(CentredSums other) {
    plain += other.plain;
    weighted += other.weighted;
  }

  double plain;
  double weighted;
};

struct Moments {
  Moments(CentredSums sums, double centre, double inverse_count) {
    const double offset = sums.plain * inverse_count;
    const double difference = sums.weighted * inverse_count - offset * offset;
    mean = centre + offset;
    variance = difference < 0 ? 0 : difference;
    accurate = offset * offset <= 4 * variance && variance < __builtin_inf();
  }

  double mean;
  double variance;
  bool accurate;
};

// Contiguous rows that are each normalized alone. `weight` and `bias` have an item for each column,
// or are null. Without `mean`, the rows are only scaled.
template <class T>
struct NormalizedRows {
  int64_t width;
  const T* input;
  const T* weight;
  const T* bias;
  T* mean;
  T* rstd;
};

template <Isa isa, class T>
struct RowNormKernels {
  // Writes rows [begin, end) of the result and of the statistics.
  static void forward(const NormalizedRows<T>& rows, int64_t begin, int64_t end, double eps,
                      T* result);
  // Writes those rows of `grad_input`, and adds their part of the weight's gradient and then the
  // bias's to the 2 * width items of `parameter_grads`. Either may be null.
  static void backward(const NormalizedRows<T>& rows, int64_t begin, int64_t end, const T* grad,
                       T* grad_input, T* parameter_grads);
  // Adds `count` rows pairwise into the first.
  static void add_rows(T* rows, int64_t count, int64_t width);
};

// Element i of a channel's plane is at row * row_stride + channel * plane + i.
struct ChannelTile {
  int64_t rows;
  int64_t row_stride;
  int64_t channels;
  int64_t plane;
};

// (input - centre) * scale + shift + grad * grad_scale, with each factor given per channel.
template <class T>
struct ChannelMap {
  T* centre;
  T* scale;
  T* shift;
  T* grad_scale;
};

// `grad` is null going forward.
template <Isa isa, class T>
struct ChannelNormKernels {
  static void sum(const ChannelTile& tile, const T* input, const T* grad, const T* centre,
                  CentredSums* sums);
  static void apply(const ChannelTile& tile, const T* input, const T* grad,
                    const ChannelMap<T>& map, T* result);
};

}  // namespace glass::cpu
