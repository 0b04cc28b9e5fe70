# Ops that put several tensors together, or give them shapes that fit each other.

- op: cat(Tensor[] tensors, int dim=0) -> Tensor
  doc: Joins tensors end to end along a dimension that they have.
  shape: cat
  kernel: cat
  complex: parts
  variants: [function, out]
  aliases: [concat, concatenate]
  gradient:
    tensors: gradient::cat(grad, glass::layout(tensors), dim, wanted)

- op: stack(Tensor[] tensors, int dim=0) -> Tensor
  doc: Joins tensors of one shape along a new dimension.
  shape: stack
  kernel: stack
  complex: parts
  variants: [function, out]
  gradient:
    tensors: unbind(grad, dim)

- op: hstack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along their second dimension, or vectors end to end.
  composite: hstack
  complex: same
  variants: [function, out]

- op: vstack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along their first dimension, taking vectors as rows.
  composite: vstack
  complex: same
  variants: [function, out]
  aliases: [row_stack]

- op: dstack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along their third dimension, adding dimensions where they have fewer.
  composite: dstack
  complex: same
  variants: [function, out]

- op: column_stack(Tensor[] tensors) -> Tensor
  doc: Joins tensors along their second dimension, taking vectors as columns.
  composite: column_stack
  complex: same
  variants: [function, out]

- op: _with_rank(Tensor input, int rank) -> Tensor
  doc: A view with at least `rank` dimensions, up to three, or `input` itself if it has that many.
  composite: with_rank
  complex: same

- op: _meshgrid(Tensor[] tensors, str indexing) -> Tensor[]
  doc: Spreads each vector along its own dimension of a common grid.
  composite: meshgrid
  complex: same
