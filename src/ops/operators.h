// Arithmetic on tensors, written as in Python.
#pragma once

#include "generated/arithmetic.h"

namespace glass {

inline Tensor operator-(const Tensor& a) { return ops::neg(a); }

inline Tensor operator+(const Tensor& a, Operand b) { return ops::add(a, b); }
inline Tensor operator-(const Tensor& a, Operand b) { return ops::sub(a, b); }
inline Tensor operator*(const Tensor& a, Operand b) { return ops::mul(a, b); }
inline Tensor operator/(const Tensor& a, Operand b) { return ops::div(a, b); }

inline Tensor operator+(Scalar a, const Tensor& b) { return ops::add(b, a); }
inline Tensor operator-(Scalar a, const Tensor& b) { return ops::rsub(b, a); }
inline Tensor operator*(Scalar a, const Tensor& b) { return ops::mul(b, a); }
inline Tensor operator/(Scalar a, const Tensor& b) { return ops::div(a, b); }

}  // namespace glass
