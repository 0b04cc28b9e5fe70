// The gradients of variances and norms.
#pragma once

#include "ops/reduction.h"

namespace glass {

// What a variance divides its sum of squares by. It is never negative.
double degrees_of_freedom(IntList sizes, DimList dims, std::optional<double> correction);

namespace gradient {

// Turns the gradient of `root` into that of its square. It is taken as zero where the root is.
Tensor of_square(const Tensor& grad, const Tensor& root);

Tensor var(const Tensor& grad, const Tensor& input, DimList dims, std::optional<double> correction,
           bool keepdim);
// Either gradient may be undefined.
Tensor var_mean(const Tensor& grad_variance, const Tensor& grad_mean, const Tensor& input,
                DimList dims, std::optional<double> correction, bool keepdim);
Tensor vector_norm(const Tensor& grad, const Tensor& input, const Tensor& result, double order,
                   DimList dims, bool keepdim);

}  // namespace gradient
}  // namespace glass
