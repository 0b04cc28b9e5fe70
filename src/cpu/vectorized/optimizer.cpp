// The optimizers' arithmetic. Each loop reads and writes every element once.
#include "cpu/vectorized/optimizer.h"

#include "cpu/simd.h"

namespace glass::cpu {

using namespace simd;

namespace {

template <class T>
Vec<T> constant(double value) {
  return splat(static_cast<T>(value));
}

// A function from weights and their gradients to the slopes to descend.
template <class T>
auto slope_for(const Descent& descent) {
  const Vec<T> sign = constant<T>(descent.maximize ? -1 : 1);
  const Vec<T> weight_decay = constant<T>(descent.weight_decay);
  const bool decays = descent.weight_decay != 0;
  return [=](Vec<T> weight, Vec<T> gradient) {
    return decays ? simd::fma(weight, weight_decay, sign * gradient) : sign * gradient;
  };
}

// A function that takes a value into a running average.
template <class T>
auto average_with(double old_share, double new_share) {
  const Vec<T> old_shares = constant<T>(old_share);
  const Vec<T> new_shares = constant<T>(new_share);
  return [=](Vec<T> average, Vec<T> value) {
    return simd::fma(value, new_shares, old_shares * average);
  };
}

// The same for the value's square, which is scaled first because it could overflow.
template <class T>
auto average_square_with(double old_share, double new_share) {
  const Vec<T> old_shares = constant<T>(old_share);
  const Vec<T> new_shares = constant<T>(new_share);
  return [=](Vec<T> average, Vec<T> value) {
    return simd::fma(new_shares * value, value, old_shares * average);
  };
}

template <Vector V>
V max_or_nan(V a, V b) {
  return a != a ? a : max(a, b);
}

}  // namespace

template <Isa isa, class T>
void OptimizerLoops<isa, T>::sgd(const SgdSettings& settings, T* parameter, const T* gradient,
                                 T* buffer, int64_t count) {
  const auto slope_at = slope_for<T>(settings.descent);
  const Vec<T> momentum = constant<T>(settings.momentum);
  const Vec<T> undamped = constant<T>(1 - settings.dampening);
  const Vec<T> step = constant<T>(-settings.learning_rate);
  const bool nesterov = settings.nesterov;
  const bool is_first_step = settings.is_first_step;
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    Vec<T> direction = slope_at(weight, load(gradient + i, left));
    if (buffer != nullptr) {
      const Vec<T> velocity =
          is_first_step ? direction
                        : simd::fma(direction, undamped, momentum * load(buffer + i, left));
      store(buffer + i, velocity, left);
      direction = nesterov ? simd::fma(velocity, momentum, direction) : velocity;
    }
    store(parameter + i, simd::fma(direction, step, weight), left);
  }
}

template <Isa isa, class T>
void OptimizerLoops<isa, T>::adam(const AdamSettings& settings, const AdamRates& rates,
                                  T* parameter, const T* gradient, T* average, T* average_square,
                                  T* largest_square, int64_t count) {
  const auto slope_at = slope_for<T>(settings.descent);
  const auto averaged = average_with<T>(settings.beta1, 1 - settings.beta1);
  const auto squared = average_square_with<T>(settings.beta2, 1 - settings.beta2);
  const Vec<T> shrink = constant<T>(settings.shrink);
  const Vec<T> of_mean = constant<T>(rates.of_mean);
  const Vec<T> of_slope = constant<T>(rates.of_slope);
  const Vec<T> of_root = constant<T>(rates.of_root);
  const Vec<T> epsilon = constant<T>(rates.epsilon);
  const bool looks_ahead = rates.of_slope != 0;
  const bool is_adaptive = rates.of_root != 0;
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    const Vec<T> slope = slope_at(weight, load(gradient + i, left));
    const Vec<T> mean = averaged(load(average + i, left), slope);
    Vec<T> square = squared(load(average_square + i, left), slope);
    store(average + i, mean, left);
    store(average_square + i, square, left);
    if (largest_square != nullptr) {
      square = max_or_nan(load(largest_square + i, left), square);
      store(largest_square + i, square, left);
    }
    const Vec<T> move = looks_ahead ? simd::fma(slope, of_slope, of_mean * mean) : of_mean * mean;
    const Vec<T> spread = is_adaptive ? simd::fma(simd::sqrt(square), of_root, epsilon) : epsilon;
    store(parameter + i, weight * shrink - move / spread, left);
  }
}

template <Isa isa, class T>
void OptimizerLoops<isa, T>::adamax(const AdamaxSettings& settings, T* parameter, const T* gradient,
                                    T* average, T* peak, int64_t count) {
  const auto slope_at = slope_for<T>(settings.descent);
  const auto averaged = average_with<T>(settings.beta1, 1 - settings.beta1);
  const Vec<T> beta2 = constant<T>(settings.beta2);
  const Vec<T> epsilon = constant<T>(settings.epsilon);
  const Vec<T> rate = constant<T>(settings.learning_rate);
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    const Vec<T> slope = slope_at(weight, load(gradient + i, left));
    const Vec<T> mean = averaged(load(average + i, left), slope);
    const Vec<T> spread = max_or_nan(beta2 * load(peak + i, left), max(slope, -slope) + epsilon);
    store(average + i, mean, left);
    store(peak + i, spread, left);
    store(parameter + i, weight - rate * mean / spread, left);
  }
}

template <Isa isa, class T>
void OptimizerLoops<isa, T>::adadelta(const AdadeltaSettings& settings, T* parameter,
                                      const T* gradient, T* average_square, T* average_move,
                                      int64_t count) {
  const auto slope_at = slope_for<T>(settings.descent);
  const auto squared = average_square_with<T>(settings.rho, 1 - settings.rho);
  const Vec<T> epsilon = constant<T>(settings.epsilon);
  const Vec<T> step = constant<T>(-settings.learning_rate);
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    const Vec<T> slope = slope_at(weight, load(gradient + i, left));
    const Vec<T> square = squared(load(average_square + i, left), slope);
    const Vec<T> moves = load(average_move + i, left);
    const Vec<T> move = simd::sqrt(moves + epsilon) / simd::sqrt(square + epsilon) * slope;
    store(average_square + i, square, left);
    store(average_move + i, squared(moves, move), left);
    store(parameter + i, simd::fma(move, step, weight), left);
  }
}

template <Isa isa, class T>
void OptimizerLoops<isa, T>::rmsprop(const RmspropSettings& settings, T* parameter,
                                     const T* gradient, T* average_square, T* average, T* buffer,
                                     int64_t count) {
  const auto slope_at = slope_for<T>(settings.descent);
  const auto averaged = average_with<T>(settings.old_share, settings.new_share);
  const auto squared = average_square_with<T>(settings.old_share, settings.new_share);
  const Vec<T> epsilon = constant<T>(settings.epsilon);
  const Vec<T> momentum = constant<T>(settings.momentum);
  const Vec<T> step = constant<T>(-settings.learning_rate);
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    const Vec<T> slope = slope_at(weight, load(gradient + i, left));
    Vec<T> square = squared(load(average_square + i, left), slope);
    store(average_square + i, square, left);
    if (average != nullptr) {
      const Vec<T> mean = averaged(load(average + i, left), slope);
      store(average + i, mean, left);
      square = simd::fma(-mean, mean, square);
    }
    Vec<T> move = slope / (simd::sqrt(square) + epsilon);
    if (buffer != nullptr) {
      move = simd::fma(load(buffer + i, left), momentum, move);
      store(buffer + i, move, left);
    }
    store(parameter + i, simd::fma(move, step, weight), left);
  }
}

template <Isa isa, class T>
void OptimizerLoops<isa, T>::rprop(const RpropSettings& settings, T* parameter, const T* gradient,
                                   T* previous, T* step_size, int64_t count) {
  const auto slope_at = slope_for<T>(settings.descent);
  const Vec<T> shrink = constant<T>(settings.shrink);
  const Vec<T> grow = constant<T>(settings.grow);
  const Vec<T> least = constant<T>(settings.least_size);
  const Vec<T> largest = constant<T>(settings.largest_size);
  const Vec<T> zero{};
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    const Vec<T> slope = slope_at(weight, load(gradient + i, left));
    const Vec<T> agreement = slope * load(previous + i, left);
    Vec<T> size = load(step_size + i, left);
    size = agreement > 0 ? size * grow : agreement < 0 ? size * shrink : size;
    size = min(largest, max(least, size));
    const Vec<T> followed = agreement < 0 ? zero : slope;
    store(step_size + i, size, left);
    store(previous + i, followed, left);
    store(parameter + i, weight - (followed > 0 ? size : followed < 0 ? -size : zero), left);
  }
}

template <Isa isa, class T>
void OptimizerLoops<isa, T>::asgd(const AsgdSettings& settings, T* parameter, const T* gradient,
                                  T* average, int64_t count) {
  const auto slope_at = slope_for<T>(settings.descent);
  const Vec<T> shrink = constant<T>(settings.shrink);
  const Vec<T> step = constant<T>(-settings.learning_rate);
  const Vec<T> share = constant<T>(settings.new_share);
  const bool is_averaging = settings.new_share != 1;
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    const Vec<T> slope = slope_at(weight, load(gradient + i, left));
    const Vec<T> moved = simd::fma(slope, step, weight * shrink);
    const Vec<T> mean = load(average + i, left);
    store(parameter + i, moved, left);
    store(average + i, is_averaging ? simd::fma(moved - mean, share, mean) : moved, left);
  }
}

template <Isa isa, class T>
double OptimizerLoops<isa, T>::sum_of_squares(const T* values, int64_t count) {
  constexpr int chains = 4;
  Vec<T> sums[chains] = {};
  int64_t i = 0;
  for (; i + chains * lanes<T> <= count; i += chains * lanes<T>) {
#pragma GCC unroll 4
    for (int chain = 0; chain < chains; ++chain) {
      const Vec<T> value = load(values + i + chain * lanes<T>);
      sums[chain] = simd::fma(value, value, sums[chain]);
    }
  }
  for (; i < count; i += lanes<T>) {
    const Vec<T> value = load(values + i, count - i);
    sums[0] = simd::fma(value, value, sums[0]);
  }
  return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

template <Isa isa, class T>
void OptimizerLoops<isa, T>::scale(T* values, T factor, int64_t count) {
  for (int64_t i = 0; i < count; i += lanes<T>) {
    store(values + i, load(values + i, count - i) * factor, count - i);
  }
}

template struct OptimizerLoops<this_isa, float>;
#ifdef GLASS_ISA_BASELINE
template struct OptimizerLoops<this_isa, double>;
#endif

}  // namespace glass::cpu
