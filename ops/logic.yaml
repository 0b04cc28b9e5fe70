# Operations on truth values and on the bits of integers.

- op: logical_and(Tensor input, Tensor other) -> Tensor
  doc: Whether both elements are nonzero.
  complex: logical_and
  pointwise: input and other
  bool: input and other
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]

- op: logical_or(Tensor input, Tensor other) -> Tensor
  doc: Whether either element is nonzero.
  complex: logical_or
  pointwise: input or other
  bool: input or other
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]

- op: logical_xor(Tensor input, Tensor other) -> Tensor
  doc: Whether exactly one of each pair of elements is nonzero.
  complex: logical_xor
  pointwise: (input != 0) ^ (other != 0)
  bool: input ^ other
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]

- op: logical_not(Tensor input) -> Tensor
  doc: Whether each element is zero.
  complex: logical_not
  pointwise: not input
  bool: not input
  dtypes: all
  result: bool
  variants: [function, method, inplace, out]

- op: bitwise_and(Operand input, Operand other) -> Tensor
  doc: The bits that are set in both of each pair of elements.
  pointwise: input & other
  bool: input & other
  dtypes: integers
  variants: [function, method, inplace, out]
  operators: [__and__, __rand__, __iand__]

- op: bitwise_or(Operand input, Operand other) -> Tensor
  doc: The bits that are set in either of each pair of elements.
  pointwise: input | other
  bool: input | other
  dtypes: integers
  variants: [function, method, inplace, out]
  operators: [__or__, __ror__, __ior__]

- op: bitwise_xor(Operand input, Operand other) -> Tensor
  doc: The bits that are set in exactly one of each pair of elements.
  pointwise: input ^ other
  bool: input ^ other
  dtypes: integers
  variants: [function, method, inplace, out]
  operators: [__xor__, __rxor__, __ixor__]

- op: bitwise_not(Tensor input) -> Tensor
  doc: Flips every bit of an integer, or negates a bool.
  pointwise: "~input"
  bool: not input
  dtypes: integers
  variants: [function, method, inplace, out]
  operators: [__invert__]

- op: bitwise_left_shift(Operand input, Operand other) -> Tensor
  doc: Shifts the bits of each element up.
  pointwise: shift_left(input, other)
  dtypes: integers
  variants: [function, method, inplace, out]
  operators: [__lshift__, __ilshift__]

- op: bitwise_right_shift(Operand input, Operand other) -> Tensor
  doc: Shifts the bits of each element down, and keeps its sign.
  pointwise: shift_right(input, other)
  dtypes: integers
  variants: [function, method, inplace, out]
  operators: [__rshift__, __irshift__]
