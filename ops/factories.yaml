# Tensors made from a shape.

- op: empty(int... size, *, DType? dtype=None,
    Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: A tensor whose elements are not initialised.
  shape: empty
  kernel: none
  complex: same
  gradient: none
  factory: true
  variants: [function, out]

- op: empty_strided(int[] size, int[] stride, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: A tensor with these strides, whose elements are not initialised.
  shape: empty_strided
  kernel: none
  complex: same
  gradient: none
  factory: true
  variants: [function]

- op: empty_permuted(int[] size, int[] physical_layout, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: An uninitialised tensor whose dimensions lie in memory in this order, the slowest first.
  composite: empty_permuted
  factory: true
  complex: same
  variants: [function]

- op: zeros(int... size, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: A tensor of zeros.
  composite: zeros
  factory: true
  complex: same
  variants: [function, out]

- op: ones(int... size, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: A tensor of ones.
  composite: ones
  factory: true
  complex: same
  variants: [function, out]

- op: full(int[] size, Scalar fill_value, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: A tensor of one value, which also gives the default dtype.
  composite: full
  factory: true
  complex: same
  variants: [function, out]

- op: scalar_tensor(Scalar s, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: A tensor with no dimensions.
  composite: scalar_tensor
  factory: true
  complex: same
  variants: [function]

- op: empty_like(Tensor input, *, DType? dtype=None,
    Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: An uninitialised tensor with the shape, layout, dtype and device of `input`.
  composite: empty_like
  factory: true
  complex: same
  variants: [function]

- op: zeros_like(Tensor input, *, DType? dtype=None,
    Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Zeros with the shape, layout, dtype and device of `input`.
  composite: zeros_like
  factory: true
  complex: same
  variants: [function]

- op: ones_like(Tensor input, *, DType? dtype=None,
    Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: Ones with the shape, layout, dtype and device of `input`.
  composite: ones_like
  factory: true
  complex: same
  variants: [function]

- op: full_like(Tensor input, Scalar fill_value, *, DType? dtype=None,
    Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: One value with the shape, layout, dtype and device of `input`.
  composite: full_like
  factory: true
  complex: same
  variants: [function]

- op: fill.tensor(Tensor input, Tensor value) -> Tensor
  doc: A copy of `input` in which every element is `value`.
  composite: filled
  complex: same
  variants: [function]

- op: fill(Tensor input, Scalar value) -> Tensor
  doc: A copy of `input` in which every element is `value`.
  composite: filled
  complex: same
  variants: [function]

- op: new_empty(Tensor input, int... size, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: An uninitialised tensor of a new shape, with this tensor's dtype and device.
  composite: new_empty
  factory: true
  complex: same
  variants: [method]

- op: new_empty_strided(Tensor input, int[] size, int[] stride, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: An uninitialised tensor with these strides, and this tensor's dtype and device.
  composite: new_empty_strided
  factory: true
  complex: same
  variants: [method]

- op: new_zeros(Tensor input, int... size, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: Zeros of a new shape, with this tensor's dtype and device.
  composite: new_zeros
  factory: true
  complex: same
  variants: [method]

- op: new_ones(Tensor input, int... size, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: Ones of a new shape, with this tensor's dtype and device.
  composite: new_ones
  factory: true
  complex: same
  variants: [method]

- op: new_full(Tensor input, int[] size, Scalar fill_value, *, DType? dtype=None,
    Device? device=None) -> Tensor
  doc: One value of a new shape, with this tensor's dtype and device.
  composite: new_full
  factory: true
  complex: same
  variants: [method]
