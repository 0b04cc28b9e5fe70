// Matrix norms and condition numbers, from vector norms and singular values.
#include "generated/linalg_norm.h"

#include <cmath>

#include "generated/comparison.h"
#include "generated/copy.h"
#include "generated/extremes.h"
#include "generated/factories.h"
#include "generated/linalg_eigen.h"
#include "generated/linalg_solve.h"
#include "generated/reduction.h"
#include "generated/statistics.h"
#include "generated/views.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass::composite {
namespace {

using namespace linalg;

constexpr int64_t last_two[] = {-2, -1};

// The input in `dtype`, with its matrices in the last two dimensions.
Tensor matrices_along(const Tensor& input, IntList dims, std::optional<DType> dtype) {
  check_has_matrices(input);
  check_is_inexact(input);
  check(dims.size() == 2, "dim must be a 2-tuple, but is {}", dims);
  check(wrap_dim(dims[0], input.dim()) != wrap_dim(dims[1], input.dim()),
        "the dims must be different, but are {}", dims);
  const DType wide = dtype.value_or(input.dtype());
  check(category_of(wide) == category_of(input.dtype()) && promote(input.dtype(), wide) == wide,
        "dtype={} must be of the same kind as {}, and no narrower", wide, input.dtype());
  return ops::movedim(ops::to(input, wide), dims, last_two);
}

Tensor with_dims_kept(const Tensor& norms, const Tensor& input, IntList dims, bool keepdim) {
  if (!keepdim) return norms;
  Dims sizes = input.sizes();
  for (const int64_t dim : dims) sizes[wrap_dim(dim, input.dim())] = 1;
  return ops::view(norms, sizes);
}

// The dimensions that `linalg.norm` takes when it is given an order.
IntList dims_for_order(const Tensor& input, std::optional<IntList> dim) {
  if (dim) {
    check(dim->size() == 1 || dim->size() == 2, "dim must have length 1 or 2, but is {}", *dim);
    return *dim;
  }
  check(input.dim() == 1 || input.dim() == 2,
        "with an order and no dim, the input must be 1D or 2D, but has shape {}", input.sizes());
  return IntList(last_two).last(input.dim());
}

void check_order(double order) {
  check(std::abs(order) == 1 || std::abs(order) == 2 || std::isinf(order),
        "the order of a matrix norm must be 1, 2, inf or their negative, not {}", order);
}

void check_order(std::string_view order) {
  check(order == "fro" || order == "nuc",
        "the name of a matrix norm must be 'fro' or 'nuc', not '{}'", order);
}

Tensor zero_per_matrix(const Tensor& input) {
  return ops::new_zeros(input, batch_of(input), real_dtype(input.dtype()));
}

// The condition number of a singular matrix is infinite.
template <class Order>
Tensor cond_by_inverse(const Tensor& input, Order order) {
  check_square_matrices(input);
  if (input.numel() == 0) return zero_per_matrix(input);
  const auto [inverse, info] = ops::linalg_inv_ex(input);
  const Tensor product = matrix_norm(input, order, last_two, false, {}) *
                         matrix_norm(inverse, order, last_two, false, {});
  return ops::where(ops::ne(info, 0), double{INFINITY}, product);
}

}  // namespace

Tensor linalg_vector_norm(const Tensor& input, double ord, std::optional<IntList> dim, bool keepdim,
                          std::optional<DType> dtype) {
  check_is_inexact(input);
  check(!dtype || category_of(*dtype) == category_of(input.dtype()),
        "dtype={} must be of the same kind as {}", dtype.value_or(input.dtype()), input.dtype());
  return ops::_vector_norm(input, ord, dim, keepdim, dtype);
}

Tensor matrix_norm(const Tensor& input, std::string_view ord, IntList dim, bool keepdim,
                   std::optional<DType> dtype) {
  check_order(ord);
  const Tensor matrices = matrices_along(input, dim, dtype);
  const Tensor norms = ord == "fro" ? ops::_vector_norm(matrices, 2, IntList(last_two))
                                    : ops::sum(ops::linalg_svdvals(matrices), IntList{-1});
  return with_dims_kept(norms, input, dim, keepdim);
}

Tensor matrix_norm(const Tensor& input, double ord, IntList dim, bool keepdim,
                   std::optional<DType> dtype) {
  check_order(ord);
  const Tensor matrices = matrices_along(input, dim, dtype);
  const Tensor candidates =
      std::abs(ord) == 2 ? ops::linalg_svdvals(matrices)
                         : ops::_vector_norm(matrices, 1, IntList{std::isinf(ord) ? -1 : -2});
  Tensor norms;
  if (ord < 0) {
    norms = ops::amin(candidates, IntList{-1});
  } else if (candidates.size(-1) == 0) {
    norms = ops::sum(candidates, IntList{-1});  // the norm of an empty matrix is zero
  } else {
    norms = ops::amax(candidates, IntList{-1});
  }
  return with_dims_kept(norms, input, dim, keepdim);
}

Tensor linalg_norm(const Tensor& input, std::optional<double> ord, std::optional<IntList> dim,
                   bool keepdim, std::optional<DType> dtype) {
  const bool is_over_two = (ord || dim) && dims_for_order(input, dim).size() == 2;
  if (ord && is_over_two) return matrix_norm(input, *ord, dim.value_or(last_two), keepdim, dtype);
  return linalg_vector_norm(input, ord.value_or(2), dim, keepdim, dtype);
}

Tensor linalg_norm(const Tensor& input, std::string_view ord, std::optional<IntList> dim,
                   bool keepdim, std::optional<DType> dtype) {
  return matrix_norm(input, ord, dims_for_order(input, dim), keepdim, dtype);
}

Tensor nuclear_norm(const Tensor& input, bool keepdim) {
  return nuclear_norm(input, last_two, keepdim);
}

Tensor nuclear_norm(const Tensor& input, IntList dim, bool keepdim) {
  return matrix_norm(input, "nuc", dim, keepdim, {});
}

Tensor cond(const Tensor& input, std::optional<double> p) {
  const double order = p.value_or(2);
  check_order(order);
  if (std::abs(order) != 2) return cond_by_inverse(input, order);
  check_matrices(input);
  if (input.numel() == 0) return zero_per_matrix(input);
  const Tensor values = ops::linalg_svdvals(input);
  const Tensor largest = ops::select(values, -1, 0);
  const Tensor smallest = ops::select(values, -1, -1);
  return order > 0 ? largest / smallest : smallest / largest;
}

Tensor cond(const Tensor& input, std::string_view p) {
  check_order(p);
  if (p == "fro") return cond_by_inverse(input, p);
  check_square_matrices(input);
  const Tensor values = ops::linalg_svdvals(input);
  return ops::sum(values, IntList{-1}) * ops::sum(ops::reciprocal(values), IntList{-1});
}

}  // namespace glass::composite
