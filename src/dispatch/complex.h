// Ops on complex tensors.
//
// Note [Complex numbers are pairs]
// No kernel computes with complex numbers. An op that meets one runs as real ops on views of the
// real and imaginary parts, above autograd. So there is one set of kernels and no conjugate in any
// gradient formula, and gradients of every order follow from those of `view_as_real` and `complex`.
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
