// The windows of ops/spectrogram.yaml. Each is a curve over [-1, 1], sampled in float64.
#include <cmath>
#include <numbers>

#include "core/function_ref.h"
#include "generated/bessel.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/factories.h"
#include "generated/ranges.h"
#include "generated/spectrogram.h"
#include "ops/operators.h"

namespace glass {
namespace {

using std::numbers::pi;

// A periodic window is a symmetric one that is a point longer, without its last point.
Tensor sample(int64_t length, bool periodic, std::optional<DType> dtype,
              std::optional<Device> device, FunctionRef<Tensor(const Tensor&)> curve) {
  const DType result = dtype.value_or(default_dtype());
  check(is_floating(result), "the dtype must be floating, but is {}", result);
  check(length >= 0, "window_length cannot be negative, but is {}", length);
  if (length <= 1) return ops::ones({length}, result, device);
  const double middle = static_cast<double>(periodic ? length : length - 1) / 2;
  return ops::to(curve((ops::arange(length, DType::Float64, device) - middle) / middle), result);
}

}  // namespace

namespace composite {

Tensor hamming_window(int64_t window_length, bool periodic, double alpha, double beta,
                      std::optional<DType> dtype, std::optional<Device> device) {
  return sample(window_length, periodic, dtype, device,
                [&](const Tensor& x) { return ops::cos(x * pi) * beta + alpha; });
}

Tensor hann_window(int64_t window_length, bool periodic, std::optional<DType> dtype,
                   std::optional<Device> device) {
  return hamming_window(window_length, periodic, 0.5, 0.5, dtype, device);
}

Tensor blackman_window(int64_t window_length, bool periodic, std::optional<DType> dtype,
                       std::optional<Device> device) {
  return sample(window_length, periodic, dtype, device, [](const Tensor& x) {
    return ops::cos(x * pi) * 0.5 + ops::cos(x * (2 * pi)) * 0.08 + 0.42;
  });
}

Tensor bartlett_window(int64_t window_length, bool periodic, std::optional<DType> dtype,
                       std::optional<Device> device) {
  return sample(window_length, periodic, dtype, device,
                [](const Tensor& x) { return 1 - ops::abs(x); });
}

// i0(height) / i0(beta), through the scaled function, which cannot overflow.
Tensor kaiser_window(int64_t window_length, bool periodic, double beta, std::optional<DType> dtype,
                     std::optional<Device> device) {
  return sample(window_length, periodic, dtype, device, [&](const Tensor& x) {
    const Tensor peak = Tensor::scalar(std::abs(beta), x.dtype(), x.device());
    const Tensor height = ops::sqrt(1 - x * x) * peak;
    return ops::special_i0e(height) / ops::special_i0e(peak) * ops::exp(height - peak);
  });
}

}  // namespace composite
}  // namespace glass
