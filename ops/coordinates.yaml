# Ops that give the coordinates of elements.

- op: tril_indices(int row, int col, int offset=0, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: The rows and the columns of a matrix's elements on or below a diagonal, in row-major order.
  shape: tril_indices
  kernel: tril_indices
  factory: true
  variants: [function]
  gradient: none

- op: triu_indices(int row, int col, int offset=0, *, DType? dtype=None, Device? device=None) -> Tensor
  doc: The rows and the columns of a matrix's elements on or above a diagonal, in row-major order.
  shape: triu_indices
  kernel: triu_indices
  factory: true
  variants: [function]
  gradient: none

- op: unravel_index(Tensor indices, int[1] shape) -> Tensor[]
  doc: Turns flat positions in a shape into coordinates, one tensor per dimension.
  composite: unravel_index
  complex: same
  variants: [function]

- op: nonzero_static(Tensor input, *, int size, int fill_value=-1) -> Tensor
  doc: The first `size` rows of `nonzero`, padded with `fill_value` if there are fewer.
  shape: nonzero_static
  kernel: nonzero_static
  complex: same
  variants: [function, method, out]
  gradient: none
