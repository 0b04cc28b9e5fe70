// Shapes, composites and gradients of the triangular factorisations and of determinants.
#include "ops/linalg_factor.h"

#include <cmath>

#include "generated/comparison.h"
#include "generated/complex.h"
#include "generated/copy.h"
#include "generated/elementary.h"
#include "generated/factories.h"
#include "generated/joining.h"
#include "generated/linalg_eigen.h"
#include "generated/linalg_factor.h"
#include "generated/linalg_solve.h"
#include "generated/matmul.h"
#include "generated/ranges.h"
#include "generated/reduction.h"
#include "generated/scatter.h"
#include "generated/shaping.h"
#include "generated/views.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass {

using namespace linalg;

namespace shape {

std::array<TensorSpec, 2> cholesky_ex(const Tensor& input, bool /*upper*/, bool /*check_errors*/) {
  check_square_matrices(input);
  return {by_columns(input), TensorSpec(batch_of(input), DType::Int32)};
}

std::array<TensorSpec, 3> lu_factor_ex(const Tensor& a, bool pivot, bool /*check_errors*/) {
  check_matrices(a);
  check(pivot, "LU without pivoting is not implemented on the CPU");
  return {by_columns(a), TensorSpec(joined(batch_of(a), {shorter_side(a)}), DType::Int32),
          TensorSpec(batch_of(a), DType::Int32)};
}

TensorSpec pivot_order(const Tensor& pivots, int64_t rows) {
  check(pivots.dtype() == DType::Int32, "the pivots must be int32, not {}", pivots.dtype());
  check(pivots.dim() > 0 && pivots.size(-1) <= rows, "pivots of shape {} do not suit {} rows",
        pivots.sizes(), rows);
  return {joined(pivots.sizes().first(pivots.dim() - 1), {rows}), DType::Int64};
}

std::array<TensorSpec, 3> ldl_factor_ex(const Tensor& input, bool /*hermitian*/,
                                        bool check_errors) {
  check_is_square(input);
  return lu_factor_ex(input, true, check_errors);
}

TensorSpec det(const Tensor& a) {
  check_square_matrices(a);
  return {batch_of(a), a.dtype()};
}

std::array<TensorSpec, 2> slogdet(const Tensor& a) {
  const TensorSpec sign = det(a);
  return {sign, TensorSpec(sign.sizes, real_dtype(a.dtype()))};
}

}  // namespace shape

namespace composite {

Tensor cholesky(const Tensor& input, bool upper) {
  return ops::linalg_cholesky_ex(input, upper, true)[0];
}

std::array<Tensor, 2> lu_factor(const Tensor& a, bool pivot) {
  const auto [factors, pivots, info] = ops::linalg_lu_factor_ex(a, pivot, true);
  return {factors, pivots};
}

std::array<Tensor, 3> lu(const Tensor& a, bool pivot) {
  const auto [factors, pivots, info] = ops::linalg_lu_factor_ex(a, pivot);
  return ops::lu_unpack(factors, pivots);
}

std::array<Tensor, 3> lu_unpack(const Tensor& factors, const Tensor& pivots, bool unpack_data,
                                bool unpack_pivots) {
  check_has_matrices(factors);
  const int64_t rows = factors.size(-2);
  const int64_t side = shorter_side(factors);
  std::array results{placeholder(factors), placeholder(factors), placeholder(factors)};
  if (unpack_pivots) {
    check(pivots.sizes() == joined(batch_of(factors), {side}),
          "pivots of shape {} do not belong to factors of shape {}", pivots.sizes(),
          factors.sizes());
    const Tensor positions = ops::arange(rows, DType::Int64, factors.device());
    const Tensor order = ops::unsqueeze(ops::_pivot_order(pivots, rows), -2);
    results[0] = ops::to(ops::eq(ops::unsqueeze(positions, 1), order), factors.dtype());
  }
  if (unpack_data) {
    results[1] = ops::contiguous(unit_lower(first_columns(factors, side)));
    results[2] = ops::contiguous(ops::triu(first_rows(factors, side)));
  }
  return results;
}

std::array<Tensor, 2> ldl_factor(const Tensor& input, bool hermitian) {
  const auto [factors, pivots, info] = ops::linalg_ldl_factor_ex(input, hermitian, true);
  return {factors, pivots};
}

Tensor det(const Tensor& input) { return ops::linalg_det(input); }

std::array<Tensor, 2> slogdet(const Tensor& input) { return ops::linalg_slogdet(input); }

Tensor logdet(const Tensor& input) {
  const auto [sign, logarithm] = ops::linalg_slogdet(input);
  if (is_complex(sign.dtype())) return ops::complex(logarithm, ops::angle(sign));
  return ops::where(ops::eq(sign, -1), double{NAN}, logarithm);
}

}  // namespace composite

namespace gradient {
namespace {

Tensor inverse_adjoint(const Tensor& input) { return adjoint(ops::linalg_inv_ex(input)[0]); }

// The conjugate of the matrix of cofactors. With A = U S V^H, a cofactor of S is the product of
// the other singular values, which needs no division.
Tensor conjugate_cofactors(const Tensor& input) {
  const auto [u, values, vh] = ops::linalg_svd(input);
  const Tensor others =
      ops::prod(ops::where(diagonal_mask(input), 1, ops::unsqueeze(values, -2)), int64_t{-1});
  const Tensor phase = ops::conj(ops::linalg_det(u) * ops::linalg_det(vh));
  return per_matrix(phase) * ops::matmul(u * ops::unsqueeze(others, -2), vh);
}

}  // namespace

// dL = L half(L^-1 dA L^-H), where `half` keeps the lower triangle and halves the diagonal.
Tensor cholesky(const Tensor& grad, const Tensor& factor, bool upper) {
  const Tensor lower = upper ? adjoint(factor) : factor;
  const Tensor lower_adjoint = upper ? factor : adjoint(factor);
  const Tensor product = ops::matmul(lower_adjoint, upper ? adjoint(grad) : grad);
  const Tensor middle = (ops::tril(product) + adjoint(ops::tril(product, -1))) * 0.5;
  const Tensor left = ops::linalg_solve_triangular(lower_adjoint, middle, true);
  return ops::linalg_solve_triangular(lower, left, false, /*left=*/false);
}

// For the leading square, with X = L^-1 P^T dA U^-1: dL = L below(X) and dU = triu(X) U.
// The rest of a wide matrix's U is L^-1 times the rest of P^T A, and of a tall one's L, that
// times U^-1.
Tensor lu_factor(const Tensor& grad, const Tensor& factors, const Tensor& pivots) {
  const int64_t side = shorter_side(factors);
  const bool is_wide = factors.size(-1) > side;
  const int64_t long_dim = is_wide ? -1 : -2;
  const Tensor square_adjoint = adjoint(ops::slice(factors, long_dim, 0, side));
  const auto through_lower = [&](const Tensor& matrices) {
    return ops::linalg_solve_triangular(square_adjoint, matrices, true, true, true);
  };
  const auto through_upper = [&](const Tensor& matrices) {
    return ops::linalg_solve_triangular(square_adjoint, matrices, false, false);
  };

  Tensor grad_lower = ops::slice(grad, long_dim, 0, side);
  Tensor grad_upper = grad_lower;
  Tensor grad_rest = ops::slice(grad, long_dim, side);
  const Tensor rest_adjoint = adjoint(ops::slice(factors, long_dim, side));
  if (is_wide) {
    grad_rest = through_lower(grad_rest);
    grad_lower = grad_lower - ops::matmul(grad_rest, rest_adjoint);
  } else {
    grad_rest = through_upper(grad_rest);
    grad_upper = grad_upper - ops::matmul(rest_adjoint, grad_rest);
  }
  const Tensor lower_adjoint = transposed(unit_lower(transposed(square_adjoint)));
  const Tensor middle = ops::tril(ops::matmul(lower_adjoint, grad_lower), -1) +
                        ops::triu(ops::matmul(grad_upper, ops::tril(square_adjoint)));
  const Tensor swapped = ops::cat({through_upper(through_lower(middle)), grad_rest}, long_dim);
  const Tensor order = ops::unsqueeze(ops::_pivot_order(pivots, factors.size(-2)), -1);
  return ops::scatter(ops::zeros_like(swapped), -2, ops::expand(order, swapped.sizes()), swapped);
}

// d det = det trace(A^-1 dA). A singular matrix has no inverse, but does have cofactors.
Tensor det(const Tensor& grad, const Tensor& input, const Tensor& result) {
  const Tensor is_singular = per_matrix(ops::eq(result, 0));
  const Tensor scale = per_matrix(grad * ops::conj(result));
  if (input.is_meta() || !ops::any(is_singular).item().to<bool>()) {
    return scale * inverse_adjoint(input);
  }
  const Tensor identity = identity_like(input);
  return ops::where(
      is_singular, per_matrix(grad) * conjugate_cofactors(ops::where(is_singular, input, identity)),
      scale * inverse_adjoint(ops::where(is_singular, identity, input)));
}

// The real part of trace(A^-1 dA) changes the logarithm, and the imaginary part turns the sign.
Tensor slogdet(const Tensor& grad_sign, const Tensor& grad_logarithm, const Tensor& input,
               const Tensor& sign) {
  Tensor grad_trace = grad_logarithm;
  if (is_complex(input.dtype())) {
    grad_trace = ops::complex(grad_logarithm, ops::imag(grad_sign * ops::conj(sign)));
  }
  return per_matrix(grad_trace) * inverse_adjoint(input);
}

}  // namespace gradient
}  // namespace glass
