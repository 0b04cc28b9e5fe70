// Ops on complex tensors.
//
// Note [Complex numbers are pairs]
// An op that meets complex numbers runs as real ops on views of the real and imaginary parts, above
// autograd. So its kernel is built once, its gradient formula has no conjugate, and gradients of
// every order follow from those of `view_as_real` and `complex`. The exceptions have kernels of
// their own: ops/complex_functions.yaml, the Fourier transforms and the factorisations.
// An entry says which rule applies to it; one that says nothing refuses complex arguments.
#pragma once

#include "dispatch/op.h"

namespace glass {

inline bool has_complex(Arguments arguments) {
  for (const Value& value : arguments) {
    if (value.kind() == Value::Kind::Complex) return true;
    if (value.kind() == Value::Kind::DType && is_complex(value.dtype())) return true;
    for (const Tensor& tensor : value.tensors()) {
      if (tensor.defined() && is_complex(tensor.dtype())) return true;
    }
  }
  return false;
}

void run_complex(const Op& op, Arguments arguments, Tensors& results);

}  // namespace glass
