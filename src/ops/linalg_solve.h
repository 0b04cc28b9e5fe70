// The gradients of solving `A @ X = B`. All follow from dX = A^-1 (dB - dA X): B's gradient solves
// the adjoint system, and A's is minus its product with X^H.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

std::array<Tensor, 2> solve(const Tensor& grad, const Tensor& a, const Tensor& solution,
                            const Tensor& factors, const Tensor& pivots, IntList wanted);
std::array<Tensor, 2> solve_triangular(const Tensor& grad, const Tensor& a, const Tensor& solution,
                                       bool upper, bool left, bool unitriangular, IntList wanted);
std::array<Tensor, 2> lu_solve(const Tensor& grad, const Tensor& factors, const Tensor& pivots,
                               const Tensor& solution, bool of_adjoint, IntList wanted);
std::array<Tensor, 2> cholesky_solve(const Tensor& grad, const Tensor& factor,
                                     const Tensor& solution, bool upper, IntList wanted);
Tensor inverse(const Tensor& grad, const Tensor& result);
// From the gradient of L L^H, or of U^H U, to that of the factor.
Tensor of_cholesky_factor(const Tensor& grad, const Tensor& factor, bool upper);

}  // namespace glass::gradient
