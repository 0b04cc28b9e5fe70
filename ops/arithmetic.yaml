# The four operations and their kin.

- op: add(Operand input, Operand other, *, Scalar alpha=1) -> Tensor
  doc: input + alpha * other.
  pointwise: fma(alpha, other, input)
  integer: input + alpha * other
  bool: input | (alpha & other)
  dtypes: all
  variants: [function, method, inplace, out]
  operators: [__add__, __radd__, __iadd__]
  gradient: {input: grad, other: "gradient::scale(grad, alpha)"}

- op: sub(Operand input, Operand other, *, Scalar alpha=1) -> Tensor
  doc: input - alpha * other.
  pointwise: fma(-alpha, other, input)
  integer: input - alpha * other
  dtypes: numbers
  variants: [function, method, inplace, out]
  aliases: [subtract]
  operators: [__sub__, __isub__]
  gradient: {input: grad, other: -alpha * grad}

- op: rsub(Tensor input, Operand other, *, Scalar alpha=1) -> Tensor
  doc: other - alpha * input.
  pointwise: fma(-alpha, input, other)
  integer: other - alpha * input
  dtypes: numbers
  variants: [function]
  operators: [__rsub__]
  node: RsubBackward1
  gradient: {input: -alpha * grad, other: grad}

- op: mul(Operand input, Operand other) -> Tensor
  doc: input * other.
  pointwise: input * other
  bool: input & other
  dtypes: all
  variants: [function, method, inplace, out]
  aliases: [multiply]
  operators: [__mul__, __rmul__, __imul__]
  gradient: {input: grad * other, other: grad * input}

- op: div(Operand input, Operand other) -> Tensor
  doc: input / other. Integers give floats.
  pointwise: input / other
  dtypes: integers_become_float
  variants: [function, method, inplace, out]
  aliases: [divide, true_divide]
  operators: [__truediv__, __itruediv__]
  gradient: {input: grad / other, other: -grad * (input / other / other)}

- op: neg(Tensor input) -> Tensor
  doc: Each element with the other sign.
  pointwise: -input
  dtypes: numbers
  variants: [function, method, inplace, out]
  aliases: [negative]
  operators: [__neg__]
  gradient: {input: -grad}
