// Fills ranges. Each element is computed from its index, so errors do not add up along the way.
#include "generated/ranges.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "cpu/copy.h"

namespace glass::cpu {
namespace {

// result[i] = value_at(i). Narrow dtypes are computed in a wide one, and converted afterwards.
template <class ValueAt>
void fill_by_index(const Tensor& result, const ValueAt& value_at) {
  const DType wide = compute_dtype(result.dtype());
  const Tensor values = result.dtype() == wide ? result : Tensor::empty(result.sizes(), wide);
  visit_compute(wide, [&]<class T>() {
    parallel_for(values.numel(), elements_per_grain, [&](int64_t begin, int64_t end) {
      const ValueAt own = value_at;  // a copy that the stores cannot change
      T* elements = values.data<T>();
      for (int64_t i = begin; i < end; ++i) elements[i] = convert<T>(own(i));
    });
  });
  if (!values.is(result)) copy_elements(result, values);
}

// origin + step * count, with one rounding in the result's dtype.
double stepped(DType dtype, double origin, double step, int64_t count) {
  const auto times = static_cast<double>(count);
  return dtype == DType::Float64 ? std::fma(step, times, origin) : origin + step * times;
}

// Evenly spaced points. Each half counts from its own end, so that both ends are exact.
class Spacing {
 public:
  Spacing(Scalar start, Scalar end, int64_t steps, DType dtype)
      : dtype_(dtype), steps_(steps), start_(held(start)), end_(held(end)) {
    if (steps > 1) step_ = (end_ - start_) / static_cast<double>(steps - 1);
  }

  // Rounds the step as float32 arithmetic does.
  void narrow_step() {
    if (steps_ > 1) step_ = static_cast<float>(end_ - start_) / static_cast<float>(steps_ - 1);
  }

  double at(int64_t index) const {
    if (index < steps_ / 2 || index == 0) return stepped(dtype_, start_, step_, index);
    return stepped(dtype_, end_, -step_, steps_ - 1 - index);
  }

 private:
  double held(Scalar number) const {
    int64_t element = 0;
    number.store(&element, dtype_);
    return Scalar::load(&element, dtype_).to<double>();
  }

  DType dtype_;
  int64_t steps_;
  double start_;
  double end_;
  double step_ = 0;
};

}  // namespace

void arange(const Tensor& result, Scalar start, Scalar /*end*/, Scalar step,
            std::optional<DType> /*dtype*/, std::optional<Device> /*device*/) {
  const DType dtype = result.dtype();
  if (is_floating(dtype)) {
    return fill_by_index(result, [dtype, first = start.to<double>(), stride = step.to<double>()](
                                     int64_t i) { return stepped(dtype, first, stride, i); });
  }
  // Unsigned, because the product may wrap on its way to a sum that fits.
  fill_by_index(result, [first = start.to<uint64_t>(), stride = step.to<uint64_t>()](int64_t i) {
    return static_cast<int64_t>(first + stride * i);
  });
}

void linspace(const Tensor& result, Scalar start, Scalar end, int64_t steps,
              std::optional<DType> /*dtype*/, std::optional<Device> /*device*/) {
  Spacing spacing(start, end, steps, result.dtype());
  if (result.dtype() == DType::Float32) spacing.narrow_step();
  fill_by_index(result, [spacing](int64_t i) { return spacing.at(i); });
}

void logspace(const Tensor& result, Scalar start, Scalar end, int64_t steps, double base,
              std::optional<DType> /*dtype*/, std::optional<Device> /*device*/) {
  const Spacing spacing(start, end, steps, result.dtype());
  fill_by_index(result, [&](int64_t i) { return std::pow(base, spacing.at(i)); });
}

void eye(const Tensor& result, int64_t n, std::optional<int64_t> m, std::optional<DType> /*dtype*/,
         std::optional<Device> /*device*/) {
  const int64_t columns = m.value_or(n);
  fill_elements(result, 0);
  fill_elements(result.alias({std::min(n, columns)}, {columns + 1}, result.offset()), 1);
}

}  // namespace glass::cpu
