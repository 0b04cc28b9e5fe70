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

}  // namespace

template <Isa isa, class T>
void OptimizerLoops<isa, T>::sgd(const SgdSettings& settings, T* parameter, const T* gradient,
                                 T* buffer, int64_t count) {
  const Vec<T> sign = constant<T>(settings.maximize ? -1 : 1);
  const Vec<T> weight_decay = constant<T>(settings.weight_decay);
  const Vec<T> momentum = constant<T>(settings.momentum);
  const Vec<T> undamped = constant<T>(1 - settings.dampening);
  const Vec<T> step = constant<T>(-settings.learning_rate);
  const bool decays = settings.weight_decay != 0;
  const bool nesterov = settings.nesterov;
  const bool is_first_step = settings.is_first_step;
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    Vec<T> direction = sign * load(gradient + i, left);
    if (decays) direction = simd::fma(weight, weight_decay, direction);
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
void OptimizerLoops<isa, T>::adam(const AdamSettings& settings, BiasCorrection correction,
                                  T* parameter, const T* gradient, T* average, T* average_square,
                                  T* largest_square, int64_t count) {
  const bool decoupled = settings.decoupled_weight_decay;
  const bool decays_gradient = !decoupled && settings.weight_decay != 0;
  const Vec<T> sign = constant<T>(settings.maximize ? -1 : 1);
  const Vec<T> weight_decay = constant<T>(settings.weight_decay);
  const Vec<T> shrink =
      constant<T>(decoupled ? 1 - settings.learning_rate * settings.weight_decay : 1);
  const Vec<T> beta1 = constant<T>(settings.beta1);
  const Vec<T> beta2 = constant<T>(settings.beta2);
  const Vec<T> share1 = constant<T>(1 - settings.beta1);
  const Vec<T> share2 = constant<T>(1 - settings.beta2);
  const Vec<T> epsilon = constant<T>(settings.epsilon);
  const Vec<T> step = constant<T>(-settings.learning_rate / correction.first);
  const Vec<T> unbias = constant<T>(1 / __builtin_sqrt(correction.second));
  for (int64_t i = 0; i < count; i += lanes<T>) {
    const int64_t left = count - i;
    const Vec<T> weight = load(parameter + i, left);
    Vec<T> slope = sign * load(gradient + i, left);
    if (decays_gradient) slope = simd::fma(weight, weight_decay, slope);
    const Vec<T> mean = simd::fma(slope, share1, beta1 * load(average + i, left));
    Vec<T> square = simd::fma(share2 * slope, slope, beta2 * load(average_square + i, left));
    store(average + i, mean, left);
    store(average_square + i, square, left);
    if (largest_square != nullptr) {
      const Vec<T> largest = load(largest_square + i, left);
      square = largest != largest ? largest : max(largest, square);  // NaN in either stays
      store(largest_square + i, square, left);
    }
    const Vec<T> spread = simd::fma(simd::sqrt(square), unbias, epsilon);
    store(parameter + i, weight * shrink + step * mean / spread, left);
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
