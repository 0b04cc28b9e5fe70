// The numerical rank, and the gradients of the pseudoinverse and of least squares.
#pragma once

#include "core/tensor.h"

namespace glass::linalg {

// Which of the singular values or eigenvalues of `input` count as more than zero. Either tolerance
// may be undefined.
Tensor is_significant(const Tensor& values, const Tensor& input, const Tensor& atol,
                      const Tensor& rtol);

}  // namespace glass::linalg

namespace glass::gradient {

Tensor pinv(const Tensor& grad, const Tensor& input, const Tensor& result);
std::array<Tensor, 2> least_squares(const Tensor& grad, const Tensor& a, const Tensor& b,
                                    double rcond, IntList wanted);

}  // namespace glass::gradient
