# Ops that find, collect or replace the elements under a mask.

- op: nonzero(Tensor input) -> Tensor
  doc: The coordinates of the elements that are not zero, one row for each, in row-major order.
  shape: from_data
  kernel: nonzero
  complex: nonzero
  variants: [out]
  gradient: none

- op: argwhere(Tensor input) -> Tensor
  doc: The coordinates of the elements that are not zero, one row for each, in row-major order.
  composite: argwhere
  complex: same
  variants: [function, method]

- op: where.condition(Tensor condition) -> Tensor[]
  doc: With a condition alone, the coordinates of its true elements, one vector per dimension.
  composite: where
  complex: same
  variants: [function]

- op: masked_select(Tensor input, Tensor mask) -> Tensor
  doc: A vector of the elements where `mask` is true. The two broadcast together.
  shape: from_data
  kernel: masked_select
  complex: parts
  variants: [function, method, out]
  gradient:
    input: masked_scatter_(new_zeros(grad, broadcast_sizes(input.sizes(), mask.sizes())), mask, grad)

- op: _index_by_mask(Tensor input, Tensor mask) -> Tensor
  doc: What `input[mask]` gives for a mask of the same shape, without finding any coordinates.
  shape: from_data
  kernel: masked_select
  complex: parts
  node: IndexBackward0
  gradient:
    input: masked_scatter_(new_zeros(grad, input.sizes()), mask, grad)

- op: masked_scatter(Tensor input, Tensor mask, Tensor source) -> Tensor
  doc: Replaces the elements where `mask` is true by the leading elements of `source`, in order.
  shape: masked_scatter
  update: masked_scatter
  complex: parts
  variants: [function, method, inplace]
  gradient:
    input: masked_fill(grad, mask, Scalar(0))
    source: gradient::masked_source(grad, mask, source.sizes())
