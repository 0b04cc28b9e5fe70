// Shapes and gradients of the eigenvalue and singular value decompositions.
#include "ops/linalg_eigen.h"

#include "generated/comparison.h"
#include "generated/complex.h"
#include "generated/factories.h"
#include "generated/linalg_eigen.h"
#include "generated/linalg_solve.h"
#include "generated/logic.h"
#include "generated/matmul.h"
#include "generated/reduction.h"
#include "generated/views.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass {

using namespace linalg;

namespace shape {

TensorSpec eigvalsh(const Tensor& input, std::string_view triangle) {
  check_square_matrices(input);
  check(triangle == "L" || triangle == "U" || triangle == "l" || triangle == "u",
        "UPLO must be 'L' or 'U', not '{}'", triangle);
  return {input.sizes().first(input.dim() - 1), real_dtype(input.dtype())};
}

std::array<TensorSpec, 2> eigh(const Tensor& input, std::string_view triangle) {
  const TensorSpec values = eigvalsh(input, triangle);
  return {values, by_columns(input)};
}

TensorSpec eigvals(const Tensor& input) {
  check_square_matrices(input);
  return {input.sizes().first(input.dim() - 1), complex_dtype(input.dtype())};
}

std::array<TensorSpec, 2> eig(const Tensor& input) {
  const TensorSpec values = eigvals(input);
  return {values, by_columns(batch_of(input), input.size(-1), input.size(-1), values.dtype)};
}

TensorSpec svdvals(const Tensor& a, std::optional<std::string_view> driver) {
  check_matrices(a);
  check(!driver, "`driver=` chooses among CUDA's routines, and is not supported on the CPU");
  return {joined(batch_of(a), {shorter_side(a)}), real_dtype(a.dtype())};
}

std::array<TensorSpec, 3> svd(const Tensor& a, bool full_matrices,
                              std::optional<std::string_view> driver) {
  const TensorSpec values = svdvals(a, driver);
  const int64_t rows = a.size(-2);
  const int64_t columns = a.size(-1);
  return {by_columns(batch_of(a), rows, full_matrices ? rows : shorter_side(a), a.dtype()), values,
          by_columns(batch_of(a), full_matrices ? columns : shorter_side(a), columns, a.dtype())};
}

}  // namespace shape

namespace composite {

Tensor eigvalsh(const Tensor& input, std::string_view triangle) {
  return ops::linalg_eigh(input, triangle)[0];
}

Tensor eigvals(const Tensor& input) { return ops::linalg_eig(input)[0]; }

Tensor svdvals(const Tensor& a, std::optional<std::string_view> driver) {
  return ops::linalg_svd(a, false, driver)[1];
}

std::array<Tensor, 3> older_svd(const Tensor& input, bool some, bool compute_uv) {
  if (compute_uv) {
    const auto [u, values, vh] = ops::linalg_svd(input, !some);
    return {u, values, adjoint(vh)};
  }
  const Tensor values = ops::linalg_svdvals(input);
  const auto zeros = [&](int64_t side) {
    return ops::new_zeros(input, joined(batch_of(input), {side, side}));
  };
  return {zeros(input.size(-2)), values, transposed(zeros(input.size(-1)))};
}

}  // namespace composite

namespace gradient {
namespace {

Tensor as_row(const Tensor& values) { return ops::unsqueeze(values, -2); }
Tensor as_column(const Tensor& values) { return ops::unsqueeze(values, -1); }
Tensor minus_adjoint(const Tensor& matrices) { return matrices - adjoint(matrices); }

// Here 0 / 0 is 0: values that coincide do no harm to a loss that ignores their vectors.
Tensor quotient(const Tensor& dividend, const Tensor& divisor) {
  const Tensor is_idle = ops::logical_and(ops::eq(dividend, 0), ops::eq(divisor, 0));
  return dividend / ops::where(is_idle, 1, divisor);
}

// A perturbation turns vector j towards vector i in inverse proportion to the gap between their
// values. This divides `turns` by those gaps, and puts the values' own gradient on the diagonal.
Tensor in_own_basis(const Tensor& grad_values, const Tensor& turns, const Tensor& values) {
  const Tensor is_diagonal = diagonal_mask(turns);
  const Tensor gaps = ops::where(is_diagonal, 1, as_row(values) - as_column(values));
  return ops::where(is_diagonal, as_row(grad_values), quotient(turns, gaps));
}

// A complex vector is fixed only up to a phase. The loss's slope along each phase is the imaginary
// diagonal of `turns`, and anything more than rounding there has no meaning.
void check_ignores_phases(const Tensor& turns) {
  if (!is_complex(turns.dtype()) || turns.is_meta() || turns.numel() == 0) return;
  const Tensor slopes = ops::abs(ops::imag(diagonal_of(turns)));
  const Tensor rounding = ops::sum(ops::abs(turns), IntList{-2}) * 1e-4 + 1e-2;
  check(!ops::any(ops::gt(slopes, rounding)).item().to<bool>(),
        "complex eigenvectors and singular vectors are defined only up to a phase, and the loss "
        "depends on that phase, so it is ill-defined");
}

}  // namespace

Tensor eigh(const Tensor& grad_values, const Tensor& grad_vectors, const Tensor& values,
            const Tensor& vectors) {
  const Tensor vh = adjoint(vectors);
  const Tensor turns = ops::matmul(vh, grad_vectors);
  check_ignores_phases(turns);
  const Tensor middle = in_own_basis(grad_values, minus_adjoint(turns) * 0.5, values);
  return ops::matmul(vectors, ops::matmul(middle, vh));
}

// These vectors are not orthogonal, so a turn also stretches one, which its rescaling undoes.
Tensor eig(const Tensor& grad_values, const Tensor& grad_vectors, const Tensor& values,
           const Tensor& vectors) {
  const Tensor vh = adjoint(vectors);
  const Tensor turns = ops::matmul(vh, grad_vectors);
  check_ignores_phases(turns);
  const Tensor stretches = ops::matmul(vh, vectors * as_row(ops::real(diagonal_of(turns))));
  const Tensor middle = in_own_basis(grad_values, turns - stretches, ops::conj(values));
  return ops::_linalg_solve(vh, ops::matmul(middle, vh), false)[0];
}

// The Hermitian part of U^H dA V turns U and V together, over the differences of the values, and
// its skew part turns them apart, over the sums. The rest of dA moves the longer vectors out of
// their span. The extra vectors of `full_matrices` are arbitrary, and pass no gradient on.
Tensor svd(TensorList grads, TensorList results) {
  const Tensor& values = results[1];
  const int64_t side = values.size(-1);
  const Tensor u = first_columns(results[0], side);
  const Tensor vh = first_rows(results[2], side);
  const Tensor grad_u = first_columns(grads[0], side);
  const Tensor grad_vh = first_rows(grads[2], side);
  const Tensor left = ops::matmul(adjoint(u), grad_u);
  const Tensor right = ops::matmul(vh, adjoint(grad_vh));
  const Tensor together = left + right;
  check_ignores_phases(together);

  const Tensor middle =
      in_own_basis(grads[1], minus_adjoint(together) * 0.5, values) +
      quotient(minus_adjoint(left - right) * 0.5, as_row(values) + as_column(values));
  if (u.size(-2) > side) {
    const Tensor outside = quotient(grad_u - ops::matmul(u, left), as_row(values));
    return ops::matmul(ops::matmul(u, middle) + outside, vh);
  }
  Tensor rows = ops::matmul(middle, vh);
  if (vh.size(-1) > side) {
    rows = rows + quotient(grad_vh - ops::matmul(adjoint(right), vh), as_column(values));
  }
  return ops::matmul(u, rows);
}

}  // namespace gradient
}  // namespace glass
