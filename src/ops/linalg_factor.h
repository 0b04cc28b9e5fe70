// The gradients of the triangular factorisations and of determinants.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor cholesky(const Tensor& grad, const Tensor& factor, bool upper);
Tensor lu_factor(const Tensor& grad, const Tensor& factors, const Tensor& pivots);
Tensor det(const Tensor& grad, const Tensor& input, const Tensor& result);
Tensor slogdet(const Tensor& grad_sign, const Tensor& grad_logarithm, const Tensor& input,
               const Tensor& sign);

}  // namespace glass::gradient
