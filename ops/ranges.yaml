# Tensors of evenly spaced numbers, and the identity matrix.

- op: arange(Scalar end, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: The numbers 0, 1, 2 and so on that lie below `end`.
  composite: arange_from_zero
  factory: true
  variants: [function, out]

- op: arange.start(Scalar start, Scalar end, Scalar step=1, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: The numbers from `start`, `step` apart, that come before `end`.
  shape: arange
  kernel: arange
  factory: true
  variants: [function, out]
  gradient: none

- op: range(Scalar start, Scalar end, Scalar step=1, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: The deprecated form of `arange`, which includes `end` and gives floats by default.
  shape: range
  kernel: arange
  factory: true
  variants: [function, out]
  gradient: none

- op: linspace(Scalar start, Scalar end, int steps, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: Evenly spaced numbers from `start` to `end`, both included.
  shape: linspace
  kernel: linspace
  factory: true
  complex: linspace
  variants: [function, out]
  gradient: none

- op: linspace.tensors(Operand start, Operand end, int steps, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: The same, where either end may be a tensor with no dimensions.
  composite: linspace_between
  factory: true
  complex: same
  variants: [function, out]

- op: logspace(Scalar start, Scalar end, int steps, float base=10, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: Powers of `base` whose exponents are evenly spaced from `start` to `end`, both included.
  shape: logspace
  kernel: logspace
  factory: true
  complex: logspace
  variants: [function, out]
  gradient: none

- op: logspace.tensors(Operand start, Operand end, int steps, float base=10, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: The same, where either end may be a tensor with no dimensions.
  composite: logspace_between
  factory: true
  complex: same
  variants: [function, out]

- op: eye(int n, int? m=None, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: A matrix of `n` rows and `m` columns with ones on its diagonal and zeros elsewhere.
  shape: eye
  kernel: eye
  factory: true
  complex: eye
  variants: [function, out]
  gradient: none
