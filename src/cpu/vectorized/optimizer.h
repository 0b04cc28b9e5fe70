// The inner loops of the optimizers and of gradient clipping.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace glass::cpu {

struct SgdSettings {
  double learning_rate;
  double momentum;
  double dampening;
  double weight_decay;
  bool nesterov;
  bool maximize;
  bool is_first_step;  // the buffers hold nothing yet
};

struct AdamSettings {
  double learning_rate;
  double beta1;
  double beta2;
  double epsilon;
  double weight_decay;
  bool decoupled_weight_decay;
  bool maximize;
};

// What undoes the averages' pull towards their starting value of zero: 1 - beta^step.
struct BiasCorrection {
  double first;
  double second;
};

template <Isa isa, class T>
struct OptimizerLoops {
  // `buffer` is null without momentum.
  static void sgd(const SgdSettings& settings, T* parameter, const T* gradient, T* buffer,
                  int64_t count);
  // `largest_square` is null without AMSGrad.
  static void adam(const AdamSettings& settings, BiasCorrection correction, T* parameter,
                   const T* gradient, T* average, T* average_square, T* largest_square,
                   int64_t count);
  static double sum_of_squares(const T* values, int64_t count);
  static void scale(T* values, T factor, int64_t count);
};

}  // namespace glass::cpu
