// The inner loops of the optimizers and of gradient clipping.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

// Which slope a step descends: that of the loss or its opposite, plus that of a penalty on weights.
struct Descent {
  double weight_decay;
  bool maximize;
};

struct SgdSettings {
  Descent descent;
  double learning_rate;
  double momentum;
  double dampening;
  bool nesterov;
  bool is_first_step;  // the buffers hold nothing yet
};

struct AdamSettings {
  Descent descent;
  double shrink;  // the factor of decoupled weight decay
  double beta1;
  double beta2;
};

// Adam, NAdam and RAdam differ only in how these numbers follow from the count of steps. A step is
//   (of_mean * mean + of_slope * slope) / (of_root * sqrt(mean square) + epsilon).
struct AdamRates {
  double of_mean;
  double of_slope;
  double of_root;
  double epsilon;
};

struct AdamaxSettings {
  Descent descent;
  double learning_rate;
  double beta1;
  double beta2;
  double epsilon;
};

struct AdadeltaSettings {
  Descent descent;
  double learning_rate;
  double rho;
  double epsilon;
};

struct RmspropSettings {
  Descent descent;
  double learning_rate;
  double old_share;
  double new_share;
  double epsilon;
  double momentum;
};

struct RpropSettings {
  Descent descent;
  double shrink;
  double grow;
  double least_size;
  double largest_size;
};

struct AsgdSettings {
  Descent descent;
  double learning_rate;
  double shrink;
  double new_share;  // of the average
};

template <Isa isa, class T>
struct OptimizerLoops {
  // `buffer` is null without momentum.
  static void sgd(const SgdSettings& settings, T* parameter, const T* gradient, T* buffer,
                  int64_t count);
  // `largest_square` is null without AMSGrad.
  static void adam(const AdamSettings& settings, const AdamRates& rates, T* parameter,
                   const T* gradient, T* average, T* average_square, T* largest_square,
                   int64_t count);
  static void adamax(const AdamaxSettings& settings, T* parameter, const T* gradient, T* average,
                     T* peak, int64_t count);
  static void adadelta(const AdadeltaSettings& settings, T* parameter, const T* gradient,
                       T* average_square, T* average_move, int64_t count);
  // `average` is null unless it is centered, and `buffer` without momentum.
  static void rmsprop(const RmspropSettings& settings, T* parameter, const T* gradient,
                      T* average_square, T* average, T* buffer, int64_t count);
  static void rprop(const RpropSettings& settings, T* parameter, const T* gradient, T* previous,
                    T* step_size, int64_t count);
  static void asgd(const AsgdSettings& settings, T* parameter, const T* gradient, T* average,
                   int64_t count);
  static double sum_of_squares(const T* values, int64_t count);
  static void scale(T* values, T factor, int64_t count);
};

}  // namespace glass::cpu
