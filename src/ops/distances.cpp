// Shape rules, composites and gradients of the distances between all pairs.
#include "ops/distances.h"

#include "generated/distances.h"
#include "generated/factories.h"
#include "generated/joining.h"
#include "generated/masking.h"
#include "generated/matmul.h"
#include "generated/reduction.h"
#include "generated/shaping.h"
#include "generated/views.h"
#include "ops/operators.h"
#include "ops/statistics.h"

namespace glass {
namespace {

void check_points(const Tensor& x1, const Tensor& x2, double p) {
  check(x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1),
        "expected matrices with the same number of columns, but got shapes {} and {}", x1.sizes(),
        x2.sizes());
  check(is_floating(x1.dtype()) && x2.dtype() == x1.dtype(),
        "expected points of one floating point dtype, but got {} and {}", x1.dtype(), x2.dtype());
  check(p >= 0, "p must not be negative, but is {}", p);
}

IntList batch_of(const Tensor& matrices) { return matrices.sizes().first(matrices.dim() - 2); }

// |a - b|^2 = -2 a.b + |a|^2 + |b|^2, as one product of rows that have two more columns.
Tensor distances_by_product(const Tensor& x1, const Tensor& x2) {
  const Tensor first = ops::sum(x1 * x1, IntList{-1}, true);
  const Tensor second = ops::sum(x2 * x2, IntList{-1}, true);
  const Tensor left = ops::cat({x1 * -2, first, ops::ones_like(first)}, -1);
  const Tensor right = ops::cat({x2, ops::ones_like(second), second}, -1);
  return ops::_distance_from_square(ops::matmul(left, ops::transpose(right, -2, -1)));
}

}  // namespace

TensorSpec shape::cdist(const Tensor& x1, const Tensor& x2, double p) {
  check_points(x1, x2, p);
  check(batch_of(x1) == batch_of(x2), "the batches of shapes {} and {} differ", x1.sizes(),
        x2.sizes());
  Dims sizes(x1.sizes());
  sizes.back() = x2.size(-2);
  return {sizes, x1.dtype()};
}

TensorSpec shape::cdist_backward(const Tensor& grad_output, const Tensor& x1, const Tensor& x2,
                                 double p, const Tensor& distances) {
  const Dims sizes = shape::cdist(x1, x2, p).sizes;
  check(grad_output.sizes() == sizes && distances.sizes() == sizes,
        "the gradient and the distances must have shape {}", IntList(sizes));
  return {x1.sizes(), x1.dtype()};
}

TensorSpec shape::pdist(const Tensor& input, double p) {
  check(input.dim() == 2, "expected a matrix, but got shape {}", input.sizes());
  check_points(input, input, p);
  return {{checked_multiply(input.size(0), input.size(0) - 1) / 2}, input.dtype()};
}

Tensor composite::cdist(const Tensor& x1, const Tensor& x2, double p,
                        std::string_view compute_mode) {
  constexpr int64_t most_direct_rows = 25;
  const bool always = compute_mode == "use_mm_for_euclid_dist";
  const bool if_large = compute_mode == "use_mm_for_euclid_dist_if_necessary";
  check(always || if_large || compute_mode == "donot_use_mm_for_euclid_dist", ErrorKind::Value,
        "'{}' is not a compute_mode", compute_mode);
  check_points(x1, x2, p);
  const Dims batch = broadcast_sizes(batch_of(x1), batch_of(x2));
  const bool is_large = x1.size(-2) > most_direct_rows || x2.size(-2) > most_direct_rows;
  if (p == 2 && (always || (if_large && is_large))) return distances_by_product(x1, x2);
  const auto batched = [&](const Tensor& points) {
    Dims sizes = batch;
    sizes.append(points.sizes().last(2));
    return points.sizes() == sizes ? points : ops::expand(points, sizes);
  };
  return ops::_cdist(batched(x1), batched(x2), p);
}

Tensor composite::cdist_backward(const Tensor& grad_output, const Tensor& x1, const Tensor& x2,
                                 double p, const Tensor& distances) {
  if (p == 0) return ops::zeros_like(x1);
  const Tensor differences = ops::unsqueeze(x1, -2) - ops::unsqueeze(x2, -3);
  const Tensor slopes = gradient::vector_norm(ops::unsqueeze(grad_output, -1), differences,
                                              ops::unsqueeze(distances, -1), p, IntList{-1}, true);
  return ops::sum(slopes, IntList{-2});
}

// Each pair is seen from both of its ends, in a symmetric matrix.
Tensor gradient::pdist(const Tensor& grad, const Tensor& input, double p, const Tensor& result) {
  const Dims sizes{input.size(0), input.size(0)};
  const Tensor above = ops::triu(ops::new_ones(grad, sizes, DType::Bool), 1);
  const auto symmetric = [&](const Tensor& pairs) {
    const Tensor upper = ops::masked_scatter_(ops::new_zeros(pairs, sizes), above, pairs);
    return upper + ops::t(upper);
  };
  return ops::_cdist_backward(symmetric(grad), input, input, p, symmetric(result));
}

}  // namespace glass
