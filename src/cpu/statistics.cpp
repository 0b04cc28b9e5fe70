// Kernels of variances and norms, as uses of cpu/fold.h.
#include "generated/statistics.h"

#include "cpu/fold.h"
#include "generated/arithmetic.h"
#include "generated/comparison.h"
#include "generated/elementary.h"
#include "ops/statistics.h"

namespace glass::cpu {
namespace {

// The mean, and then the squares around it. Both are float64, since a float32 mean can be further
// from the true one than nearly equal elements are from each other.
void moments(const Tensor& spread, const Tensor& mean, const Tensor& input, DimList dim,
             std::optional<double> correction, bool take_root) {
  const uint64_t dims = reduced_dims(dim, input.dim());
  const auto count = static_cast<double>(reduced_count(input.sizes(), dim));
  const Tensor centers = Tensor::empty(spread.sizes(), DType::Float64);
  fold(centers, input, dims, Fold::Sum);
  update_each<double>(centers, [&](double total) { return total / count; });
  if (input.dtype() == DType::Float64) {
    // With no wider type to turn to, the mean's own rounding error is measured and taken out.
    const Tensor errors = Tensor::empty(spread.sizes(), DType::Float64);
    fold(errors, input, dims, Fold::SumOfDeviations, centers);
    const double* error = errors.data<double>();
    update_each<double>(centers, [&](double center) {
      const double shift = *error++ / count;
      return __builtin_isfinite(shift) ? center + shift : center;
    });
  }

  const double divisor = degrees_of_freedom(input.sizes(), dim, correction);
  const Tensor squares = stand_in(spread, DType::Float64);
  fold(squares, input, dims, Fold::SumOfSquares, centers);
  update_each<double>(squares, [&](double total) {
    return take_root ? __builtin_sqrt(total / divisor) : total / divisor;
  });
  deliver(spread, squares);
  if (mean.defined()) copy_elements(mean, centers);
}

}  // namespace

void var(const Tensor& result, const Tensor& input, DimList dim, std::optional<double> correction,
         bool /*keepdim*/) {
  moments(result, {}, input, dim, correction, false);
}

void std(const Tensor& result, const Tensor& input, DimList dim, std::optional<double> correction,
         bool /*keepdim*/) {
  moments(result, {}, input, dim, correction, true);
}

void var_mean(const Tensor& variance, const Tensor& mean, const Tensor& input, DimList dim,
              std::optional<double> correction, bool /*keepdim*/) {
  moments(variance, mean, input, dim, correction, false);
}

void std_mean(const Tensor& deviation, const Tensor& mean, const Tensor& input, DimList dim,
              std::optional<double> correction, bool /*keepdim*/) {
  moments(deviation, mean, input, dim, correction, true);
}

void vector_norm(const Tensor& result, const Tensor& input, double ord, DimList dim,
                 bool /*keepdim*/, std::optional<DType> /*dtype*/) {
  const uint64_t dims = reduced_dims(dim, input.dim());
  const Tensor norms = stand_in(result, compute_dtype(result.dtype()));
  if (ord == 2) {
    fold(norms, input, dims, Fold::SumOfSquares);
    ops::sqrt_(norms);
  } else if (ord == 1 || ord == __builtin_inf()) {
    fold(norms, input, dims, ord == 1 ? Fold::SumOfMagnitudes : Fold::MaxOfMagnitudes);
  } else if (ord == -__builtin_inf()) {
    fold(norms, ops::abs(input), dims, Fold::Min);
  } else if (ord == 0) {
    fold(norms, ops::ne(input, 0), dims, Fold::Sum);
  } else {
    fold(norms, ops::pow_(ops::abs(converted(input, norms.dtype())), Scalar(ord)), dims, Fold::Sum);
    ops::pow_(norms, Scalar(1 / ord));
  }
  deliver(result, norms);
}

}  // namespace glass::cpu
