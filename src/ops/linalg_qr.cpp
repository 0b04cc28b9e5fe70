// Shapes and gradients of the QR factorisation, and products of reflections in plain ops.
#include "ops/linalg_qr.h"

#include "generated/complex.h"
#include "generated/joining.h"
#include "generated/linalg_qr.h"
#include "generated/linalg_solve.h"
#include "generated/matmul.h"
#include "generated/shaping.h"
#include "generated/views.h"
#include "ops/linalg.h"
#include "ops/operators.h"

namespace glass {

using namespace linalg;

namespace shape {
namespace {

void check_reflections(const Tensor& input, const Tensor& tau) {
  check_matrices(input);
  check_same_dtype(input, tau);
  check(tau.dim() == input.dim() - 1 && tau.sizes().first(tau.dim() - 1) == batch_of(input) &&
            tau.size(-1) <= shorter_side(input),
        "tau of shape {} does not suit reflections of shape {}", tau.sizes(), input.sizes());
}

}  // namespace

std::array<TensorSpec, 2> qr(const Tensor& a, std::string_view mode) {
  check_matrices(a);
  check(mode == "reduced" || mode == "complete" || mode == "r",
        "the mode must be 'reduced', 'complete' or 'r', not '{}'", mode);
  const int64_t inner = mode == "complete" ? a.size(-2) : shorter_side(a);
  return {mode == "r" ? TensorSpec(Dims(1, 0), a.dtype())
                      : by_columns(batch_of(a), a.size(-2), inner, a.dtype()),
          by_columns(batch_of(a), inner, a.size(-1), a.dtype())};
}

std::array<TensorSpec, 2> geqrf(const Tensor& input) {
  check_matrices(input);
  return {by_columns(input),
          TensorSpec(joined(batch_of(input), {shorter_side(input)}), input.dtype())};
}

TensorSpec householder_product(const Tensor& input, const Tensor& tau) {
  check_reflections(input, tau);
  check(input.size(-2) >= input.size(-1),
        "the input must have at least as many rows as columns, but has shape {}", input.sizes());
  return by_columns(input);
}

TensorSpec ormqr(const Tensor& input, const Tensor& tau, const Tensor& other, bool left,
                 bool /*transpose*/) {
  check_reflections(input, tau);
  check_has_matrices(other);
  check_same_dtype(input, other);
  check(batch_of(other) == batch_of(input) && other.size(left ? -2 : -1) == input.size(-2),
        "reflections of shape {} cannot multiply shape {} from the {}", input.sizes(),
        other.sizes(), left ? "left" : "right");
  return by_columns(other);
}

}  // namespace shape

namespace composite {
namespace {

// The product of the reflections I - tau v v^H is I - V (I + tau N)^-1 tau V^H, where N is the
// part of V^H V above the diagonal. This multiplies `other` by it, or by its adjoint.
Tensor reflect(const Tensor& input, const Tensor& tau, const Tensor& other, bool by_adjoint) {
  const Tensor v = unit_lower(first_columns(input, tau.size(-1)));
  const Tensor vh = adjoint(v);
  const Tensor scales = ops::unsqueeze(tau, -1);
  const Tensor triangle = scales * ops::matmul(vh, v);
  const Tensor overlaps = ops::matmul(vh, other);
  const Tensor amounts =
      by_adjoint ? ops::conj(scales) *
                       ops::linalg_solve_triangular(adjoint(triangle), overlaps, false, true, true)
                 : ops::linalg_solve_triangular(triangle, scales * overlaps, true, true, true);
  return other - ops::matmul(v, amounts);
}

}  // namespace

std::array<Tensor, 2> older_qr(const Tensor& input, bool some) {
  return ops::linalg_qr(input, some ? "reduced" : "complete");
}

Tensor householder_product(const Tensor& input, const Tensor& tau) {
  shape::householder_product(input, tau);
  return stored_by_columns(reflect(input, tau, identity_like(input), false));
}

Tensor orgqr(const Tensor& input, const Tensor& input2) {
  return ops::linalg_householder_product(input, input2);
}

Tensor ormqr(const Tensor& input, const Tensor& tau, const Tensor& other, bool left,
             bool transpose) {
  shape::ormqr(input, tau, other, left, transpose);
  return stored_by_columns(left ? reflect(input, tau, other, transpose)
                                : adjoint(reflect(input, tau, adjoint(other), !transpose)));
}

}  // namespace composite

namespace gradient {

// Q^H dA R^-1 is the sum of the skew Q^H dQ and of T = dR R^-1, a triangle with a real diagonal.
// That fixes T, and then dQ = dA R^-1 - Q T.
Tensor qr(const Tensor& grad_q, const Tensor& grad_r, const Tensor& q, const Tensor& r,
          std::string_view mode) {
  check(mode != "r", "the derivative of qr needs Q, which mode='r' does not compute");
  const int64_t side = r.size(-2);
  check(side <= r.size(-1), "qr is not differentiable with mode='complete' for a tall matrix");
  if (side < r.size(-1)) {  // the rest of a wide R is Q^H times the rest of A
    const Tensor grad_rest = ops::slice(grad_r, -1, side);
    const Tensor through_rest =
        ops::matmul(q, ops::matmul(ops::slice(r, -1, side), adjoint(grad_rest)));
    const Tensor square =
        qr(grad_q + through_rest, first_columns(grad_r, side), q, first_columns(r, side), mode);
    return ops::cat({square, ops::matmul(q, grad_rest)}, -1);
  }
  const Tensor rh = adjoint(r);
  const Tensor grad_t = ops::matmul(grad_r, rh) - ops::matmul(adjoint(q), grad_q);
  const Tensor mirrored = plus_adjoint(ops::triu(grad_t) + ops::triu(grad_t, 1)) * 0.5;
  return ops::linalg_solve_triangular(rh, grad_q + ops::matmul(q, mirrored), false, false);
}

}  // namespace gradient
}  // namespace glass
