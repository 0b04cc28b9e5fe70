// Shape rules, composites and gradients of variances and norms.
#include "ops/statistics.h"

#include "core/modes.h"
#include "core/promotion.h"
#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/linalg_norm.h"
#include "generated/logic.h"
#include "generated/reduction.h"
#include "generated/rounding.h"
#include "generated/statistics.h"
#include "generated/views.h"
#include "ops/operators.h"

namespace glass {

double degrees_of_freedom(IntList sizes, DimList dims, std::optional<double> correction) {
  const double left = static_cast<double>(reduced_count(sizes, dims)) - correction.value_or(1);
  return left < 0 ? 0 : left;
}

namespace shape {

TensorSpec var(const Tensor& input, DimList dim, std::optional<double> /*correction*/,
               bool keepdim) {
  check(is_floating(input.dtype()), "expected a floating point tensor, not {}", input.dtype());
  return {reduced_sizes(input.sizes(), dim, keepdim), input.dtype()};
}

std::array<TensorSpec, 2> var_mean(const Tensor& input, DimList dim,
                                   std::optional<double> correction, bool keepdim) {
  const TensorSpec result = var(input, dim, correction, keepdim);
  return {result, result};
}

TensorSpec vector_norm(const Tensor& input, double ord, DimList dim, bool keepdim,
                       std::optional<DType> dtype) {
  check(is_floating(input.dtype()), "expected a floating point tensor, not {}", input.dtype());
  const DType result = dtype.value_or(input.dtype());
  check(promote(input.dtype(), result) == result, "dtype={} cannot hold every value of {}", result,
        input.dtype());
  check((ord >= 0 && !__builtin_isinf(ord)) || reduced_count(input.sizes(), dim) > 0,
        "the norm of order {} is not defined for the empty vectors of shape {}", ord,
        input.sizes());
  return {reduced_sizes(input.sizes(), dim, keepdim), result};
}

}  // namespace shape

namespace composite {
namespace {

std::optional<double> correction_for(bool unbiased) { return unbiased ? 1 : 0; }

Tensor norms_of_slices(const Tensor& input, double p, int64_t dim) {
  input.size(dim);  // refuses a dimension that is not there
  if (input.dim() == 1) return ops::_vector_norm(ops::unsqueeze(input, 1), p, IntList{1});
  Dims others;
  for (int64_t other = 0; other < input.dim(); ++other) others.push_back(other);
  others.erase(wrap_dim(dim, input.dim()));
  return ops::_vector_norm(input, p, others, true);
}

// The floor is left out of the gradient, so that a very short vector is still turned.
Tensor unit_vectors(const Tensor& vectors, int64_t dim, double eps) {
  const Tensor lengths = ops::clone(ops::_vector_norm(vectors, 2, IntList{dim}, true));
  {
    const GradMode no_grad(false);
    ops::clamp_min_(lengths, eps);
  }
  return vectors / lengths;
}

}  // namespace

Tensor var(const Tensor& input, bool unbiased) { return var(input, {}, unbiased, false); }

Tensor var(const Tensor& input, DimList dim, bool unbiased, bool keepdim) {
  return ops::var(input, dim, correction_for(unbiased), keepdim);
}

Tensor std(const Tensor& input, bool unbiased) { return std(input, {}, unbiased, false); }

Tensor std(const Tensor& input, DimList dim, bool unbiased, bool keepdim) {
  return ops::std(input, dim, correction_for(unbiased), keepdim);
}

std::array<Tensor, 2> var_mean(const Tensor& input, bool unbiased) {
  return var_mean(input, {}, unbiased, false);
}

std::array<Tensor, 2> var_mean(const Tensor& input, DimList dim, bool unbiased, bool keepdim) {
  return ops::var_mean(input, dim, correction_for(unbiased), keepdim);
}

std::array<Tensor, 2> std_mean(const Tensor& input, bool unbiased) {
  return std_mean(input, {}, unbiased, false);
}

std::array<Tensor, 2> std_mean(const Tensor& input, DimList dim, bool unbiased, bool keepdim) {
  return ops::std_mean(input, dim, correction_for(unbiased), keepdim);
}

Tensor norm(const Tensor& input, std::optional<double> p, DimList dim, bool keepdim,
            std::optional<DType> dtype) {
  return ops::_vector_norm(input, p.value_or(2), dim, keepdim, dtype);
}

Tensor named_norm(const Tensor& input, std::string_view p, DimList dim, bool keepdim,
                  std::optional<DType> dtype) {
  if (p == "nuc") {
    check(!dtype, ErrorKind::Value, "the nuclear norm takes no dtype");
    return dim ? ops::nuclear_norm(input, *dim, keepdim) : ops::nuclear_norm(input, keepdim);
  }
  check(p == "fro", "p must be a number, 'fro' or 'nuc', not '{}'", p);
  check(!dim || dim->size() <= 2, "the Frobenius norm takes at most 2 dimensions, not {}",
        dim.value_or(IntList()));
  return ops::_vector_norm(input, 2, dim, keepdim, dtype);
}

Tensor frobenius_norm(const Tensor& input, IntList dim, bool keepdim) {
  return named_norm(input, "fro", dim, keepdim, {});
}

Tensor norm_except_dim(const Tensor& v, int64_t pow, int64_t dim) {
  const auto p = static_cast<double>(pow);
  return dim == -1 ? ops::_vector_norm(v, p) : norms_of_slices(v, p, dim);
}

Tensor renorm(const Tensor& input, double p, int64_t dim, double maxnorm) {
  check(p > 0, "p must be positive, not {}", p);
  check(maxnorm >= 0, "maxnorm must not be negative, but is {}", maxnorm);
  check(input.dim() >= 2, "the input needs at least 2 dimensions, but has shape {}", input.sizes());
  const Tensor wide = is_half(input.dtype()) ? ops::to(input, DType::Float32) : input;
  const Tensor norms = norms_of_slices(wide, p, dim);
  constexpr double margin = 1e-7;  // keeps a rounded result from exceeding the limit again
  const Tensor exceeds = ops::gt(norms, maxnorm);
  const Tensor scales = ops::where(exceeds, maxnorm / (ops::where(exceeds, norms, 1) + margin), 1);
  return ops::contiguous(ops::to(wide * scales, input.dtype()));
}

Tensor dist(const Tensor& input, const Tensor& other, double p) {
  return ops::_vector_norm(input - other, p);
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  return ops::_vector_norm(x1 - x2 + eps, p, IntList{-1}, keepdim);
}

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  Promotion promotion;
  promotion.add(x1);
  promotion.add(x2);
  const DType dtype = promotion.result();
  check(is_floating(dtype), "expected a floating point tensor, not {}", dtype);
  check(eps >= 0, "eps must be non-negative, not {}", eps);
  const Dims sizes = broadcast_sizes(x1.sizes(), x2.sizes());
  const int64_t length = line_length(sizes, dim);
  // Only `dim` is expanded before the lengths are taken, so each vector is measured once.
  const auto directions = [&](const Tensor& vectors) {
    Dims full(sizes.size() - vectors.dim(), 1);
    full.append(vectors.sizes());
    if (!full.empty()) full[wrap_dim(dim, full.size())] = length;
    return unit_vectors(ops::expand(ops::to(vectors, compute_dtype(dtype)), full), dim, eps);
  };
  return ops::to(ops::sum(directions(x1) * directions(x2), IntList{dim}), dtype);
}

}  // namespace composite

namespace gradient {
namespace {

// Zero where the divisor is, in its own derivatives too.
Tensor divide_or_zero(const Tensor& dividend, const Tensor& divisor) {
  const Tensor is_zero = ops::eq(divisor, 0);
  return ops::where(is_zero, 0, dividend / ops::where(is_zero, 1, divisor));
}

}  // namespace

Tensor of_square(const Tensor& grad, const Tensor& root) {
  return grad.defined() ? divide_or_zero(grad, root * 2) : grad;
}

Tensor var(const Tensor& grad, const Tensor& input, DimList dims, std::optional<double> correction,
           bool keepdim) {
  const double scale = 2 / degrees_of_freedom(input.sizes(), dims, correction);
  return (input - ops::mean(input, dims, true)) *
         (with_kept_dims(grad, input.sizes(), dims, keepdim) * scale);
}

Tensor var_mean(const Tensor& grad_variance, const Tensor& grad_mean, const Tensor& input,
                DimList dims, std::optional<double> correction, bool keepdim) {
  Tensor total;
  if (grad_variance.defined()) total = var(grad_variance, input, dims, correction, keepdim);
  if (!grad_mean.defined()) return total;
  const Tensor from_mean =
      spread(grad_mean, input.sizes(), dims, keepdim) / reduced_count(input.sizes(), dims);
  return total.defined() ? total + from_mean : from_mean;
}

// Where the norm has a corner, the gradient is the smallest of its slopes.
Tensor vector_norm(const Tensor& grad, const Tensor& input, const Tensor& result, double order,
                   DimList dims, bool keepdim) {
  if (order == 0) return {};
  const Tensor outer = with_kept_dims(grad, input.sizes(), dims, keepdim);
  if (order == 1) return ops::sign(input) * outer;
  const Tensor norms = with_kept_dims(result, input.sizes(), dims, keepdim);
  if (order == 2) return input * divide_or_zero(outer, norms);
  if (__builtin_isinf(order)) {
    const Tensor tied = ops::logical_or(ops::eq(ops::abs(input), norms), ops::ne(input, input));
    return ops::sign(input) * tied * (outer / ops::sum(tied, dims, true));
  }
  const Tensor shares = divide_or_zero(ops::abs(input), norms);
  const Tensor is_zero = ops::eq(shares, 0);
  const Tensor slopes = ops::pow(ops::where(is_zero, 1, shares), Scalar(order - 1));
  return ops::where(is_zero, 0, slopes) * ops::sign(input) * outer;
}

}  // namespace gradient
}  // namespace glass
