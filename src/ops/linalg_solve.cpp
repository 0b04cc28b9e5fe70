// Shapes, composites and gradients of square linear systems and inverses.
#include "ops/linalg_solve.h"

#include "core/modes.h"
#include "generated/copy.h"
#include "generated/linalg_factor.h"
#include "generated/linalg_solve.h"
#include "generated/matmul.h"
#include "generated/scatter.h"
#include "generated/shaping.h"
#include "generated/views.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass {

using namespace linalg;

namespace shape {
namespace {

void check_pivots_belong(const Tensor& factors, const Tensor& pivots) {
  check(pivots.sizes() == factors.sizes().first(factors.dim() - 1),
        "pivots of shape {} do not belong to factors of shape {}", pivots.sizes(), factors.sizes());
}

}  // namespace

std::array<TensorSpec, 4> solve_and_factor(const Tensor& a, const Tensor& b, bool check_errors) {
  const TensorSpec solution = solution_of(a, b);
  const auto [factors, pivots, info] = lu_factor_ex(a, true, check_errors);
  return {solution, info, factors, pivots};
}

std::array<TensorSpec, 2> inv_ex(const Tensor& a, bool /*check_errors*/) {
  check_square_matrices(a);
  return {by_columns(a), TensorSpec(batch_of(a), DType::Int32)};
}

TensorSpec solve_triangular(const Tensor& input, const Tensor& b, bool /*upper*/, bool left,
                            bool /*unitriangular*/) {
  return solution_of(input, b, left);
}

TensorSpec solve_factored(const Tensor& factors, const Tensor& pivots, const Tensor& b,
                          bool /*adjoint*/) {
  const TensorSpec solution = solution_of(factors, b);
  check(pivots.dtype() == DType::Int32, "the pivots must be int32, not {}", pivots.dtype());
  check_pivots_belong(factors, pivots);
  return solution;
}

TensorSpec ldl_solve(const Tensor& factors, const Tensor& pivots, const Tensor& b,
                     bool /*hermitian*/) {
  const TensorSpec solution = solution_of(factors, b);
  check(is_integer(pivots.dtype()), "the pivots must be integers, not {}", pivots.dtype());
  check_pivots_belong(factors, pivots);
  return solution;
}

TensorSpec cholesky_solve(const Tensor& input, const Tensor& input2, bool /*upper*/) {
  return solution_of(input2, input);
}

TensorSpec cholesky_inverse(const Tensor& input, bool /*upper*/) {
  check_square_matrices(input);
  return by_columns(input);
}

}  // namespace shape

namespace composite {

std::array<Tensor, 2> solve_ex(const Tensor& a, const Tensor& b, bool left, bool check_errors) {
  check_square_matrices(a);
  const bool is_vector = holds_vectors(a, b);
  const Tensor columns = is_vector ? ops::unsqueeze(b, -1) : b;
  solution_of(a, columns, left);
  const auto [x, info, factors, pivots] =
      left ? ops::_linalg_solve(a, columns, check_errors)
           : ops::_linalg_solve(transposed(a), transposed(columns), check_errors);
  const Tensor solution = left ? x : transposed(x);
  return {is_vector ? ops::_unsafe_view(solution, solution.sizes().first(solution.dim() - 1))
                    : solution,
          info};
}

Tensor solve(const Tensor& a, const Tensor& b, bool left) { return solve_ex(a, b, left, true)[0]; }

Tensor inverse(const Tensor& input) { return ops::linalg_inv_ex(input, true)[0]; }

std::array<Tensor, 2> triangular_solve(const Tensor& input, const Tensor& a, bool upper,
                                       bool transpose, bool unitriangular) {
  check_is_square(a);
  const Tensor solution = ops::linalg_solve_triangular(transpose ? transposed(a) : a, input,
                                                       upper != transpose, true, unitriangular);
  return {solution,
          stored_by_columns(ops::expand(a, joined(batch_of(solution), a.sizes().last(2))))};
}

Tensor lu_solve(const Tensor& factors, const Tensor& pivots, const Tensor& b, bool left,
                bool of_adjoint) {
  solution_of(factors, b, left);
  if (left) return ops::_linalg_lu_solve(factors, pivots, b, of_adjoint);
  return adjoint(ops::_linalg_lu_solve(factors, pivots, adjoint(b), !of_adjoint));
}

Tensor older_lu_solve(const Tensor& input, const Tensor& factors, const Tensor& pivots) {
  return ops::_linalg_lu_solve(factors, pivots, input, false);
}

Tensor tensorinv(const Tensor& input, int64_t ind) {
  check(ind > 0 && ind <= input.dim(), "ind must be from 1 to {}, but is {}", input.dim(), ind);
  const IntList rows = input.sizes().first(ind);
  const IntList columns = input.sizes().from(ind);
  const int64_t side = element_count(rows);
  check(side == element_count(columns), "the sizes {} and {} must have the same product", rows,
        columns);
  return ops::reshape(inverse(ops::reshape(input, {side, side})), joined(columns, rows));
}

Tensor tensorsolve(const Tensor& input, const Tensor& other, std::optional<IntList> dims) {
  Tensor moved = input;
  if (dims) {
    Dims ends;
    for (int64_t dim = -dims->size(); dim < 0; ++dim) ends.push_back(dim);
    moved = ops::movedim(input, *dims, ends);
  }
  const int64_t side = other.numel();
  check(other.dim() <= input.dim() && element_count(moved.sizes().from(other.dim())) == side &&
            element_count(moved.sizes().first(other.dim())) == side,
        "a tensor of shape {} is no square matrix for a right-hand side of shape {}", moved.sizes(),
        other.sizes());
  const Tensor solution = solve(ops::reshape(moved, {side, side}), ops::ravel(other), true);
  return ops::reshape(solution, moved.sizes().from(other.dim()));
}

}  // namespace composite

namespace gradient {
namespace {

// -left @ right^H
Tensor minus_outer(const Tensor& left, const Tensor& right) {
  return ops::matmul(-left, adjoint(right));
}

}  // namespace

std::array<Tensor, 2> solve(const Tensor& grad, const Tensor& a, const Tensor& solution,
                            const Tensor& factors, const Tensor& pivots, IntList wanted) {
  // The saved factors have no history, so a further derivative must start from A again.
  const Tensor grad_b = modes().grad_enabled ? ops::_linalg_solve(adjoint(a), grad, false)[0]
                                             : ops::_linalg_lu_solve(factors, pivots, grad, true);
  return {wanted[0] != 0 ? minus_outer(grad_b, solution) : Tensor(), grad_b};
}

std::array<Tensor, 2> solve_triangular(const Tensor& grad, const Tensor& a, const Tensor& solution,
                                       bool upper, bool left, bool unitriangular, IntList wanted) {
  const Tensor grad_b = ops::linalg_solve_triangular(adjoint(a), grad, !upper, left, unitriangular);
  if (wanted[0] == 0) return {Tensor(), grad_b};
  const Tensor full =
      left ? minus_outer(grad_b, solution) : ops::matmul(adjoint(solution), -grad_b);
  const int64_t offset = unitriangular ? 1 : 0;
  return {upper ? ops::triu(full, offset) : ops::tril(full, -offset), grad_b};
}

// dA = P (dL U + L dU)
std::array<Tensor, 2> lu_solve(const Tensor& grad, const Tensor& factors, const Tensor& pivots,
                               const Tensor& solution, bool of_adjoint, IntList wanted) {
  const Tensor grad_b = ops::_linalg_lu_solve(factors, pivots, grad, !of_adjoint);
  if (wanted[0] == 0) return {Tensor(), grad_b};
  const Tensor grad_a = of_adjoint ? minus_outer(solution, grad_b) : minus_outer(grad_b, solution);
  const Tensor order = ops::unsqueeze(ops::_pivot_order(pivots, factors.size(-2)), -1);
  const Tensor swapped = ops::gather(grad_a, -2, ops::expand(order, grad_a.sizes()));
  return {ops::tril(ops::matmul(swapped, adjoint(ops::triu(factors))), -1) +
              ops::triu(ops::matmul(adjoint(unit_lower(factors)), swapped)),
          grad_b};
}

std::array<Tensor, 2> cholesky_solve(const Tensor& grad, const Tensor& factor,
                                     const Tensor& solution, bool upper, IntList wanted) {
  const Tensor grad_b = ops::cholesky_solve(grad, factor, upper);
  if (wanted[1] == 0) return {grad_b, Tensor()};
  return {grad_b, of_cholesky_factor(minus_outer(grad_b, solution), factor, upper)};
}

Tensor inverse(const Tensor& grad, const Tensor& result) {
  return minus_outer(ops::matmul(adjoint(result), grad), result);
}

Tensor of_cholesky_factor(const Tensor& grad, const Tensor& factor, bool upper) {
  return upper ? ops::matmul(factor, plus_adjoint(grad)) : ops::matmul(plus_adjoint(grad), factor);
}

}  // namespace gradient
}  // namespace glass
