// The gradients of the eigenvalue and singular value decompositions.
#pragma once

#include "core/tensor.h"

namespace glass::gradient {

Tensor eigh(const Tensor& grad_values, const Tensor& grad_vectors, const Tensor& values,
            const Tensor& vectors);
Tensor eig(const Tensor& grad_values, const Tensor& grad_vectors, const Tensor& values,
           const Tensor& vectors);
// Both lists are in the order U, S, Vh.
Tensor svd(TensorList grads, TensorList results);

}  // namespace glass::gradient
