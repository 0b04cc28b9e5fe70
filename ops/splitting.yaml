# Further ways to cut a tensor into views.

- op: hsplit.sections(Tensor input, int sections) -> Tensor[]
  doc: Equal pieces along the second dimension, or along a vector.
  composite: hsplit
  complex: same
  variants: [function, method]

- op: hsplit.indices(Tensor input, int[] indices) -> Tensor[]
  doc: The pieces between the given indices along the second dimension, or along a vector.
  composite: hsplit
  complex: same
  variants: [function, method]

- op: vsplit.sections(Tensor input, int sections) -> Tensor[]
  doc: Equal pieces along the first dimension.
  composite: vsplit
  complex: same
  variants: [function, method]

- op: vsplit.indices(Tensor input, int[] indices) -> Tensor[]
  doc: The pieces between the given indices along the first dimension.
  composite: vsplit
  complex: same
  variants: [function, method]

- op: dsplit.sections(Tensor input, int sections) -> Tensor[]
  doc: Equal pieces along the third dimension.
  composite: dsplit
  complex: same
  variants: [function, method]

- op: dsplit.indices(Tensor input, int[] indices) -> Tensor[]
  doc: The pieces between the given indices along the third dimension.
  composite: dsplit
  complex: same
  variants: [function, method]

- op: tensor_split.tensor(Tensor input, Tensor tensor_indices_or_sections, int dim=0) -> Tensor[]
  doc: Pieces along a dimension, with the number of sections or the indices in a tensor.
  composite: tensor_split
  complex: same
  variants: [function, method]

- op: unsafe_chunk(Tensor input, int chunks, int dim=0) -> Tensor[]
  doc: Like `chunk`, but autograd lets each piece be written in place.
  composite: unsafe_chunk
  complex: same
  variants: [function, method]

- op: unsafe_split(Tensor input, int split_size, int dim=0) -> Tensor[]
  doc: Like `split`, but autograd lets each piece be written in place.
  composite: unsafe_split
  complex: same
  variants: [function, method]

- op: unsafe_split_with_sizes(Tensor input, int[] split_sizes, int dim=0) -> Tensor[]
  doc: Like `split_with_sizes`, but autograd lets each piece be written in place.
  composite: unsafe_split_with_sizes
  complex: same
  variants: [function, method]

- op: narrow.tensor(Tensor input, int dim, Tensor start, int length) -> Tensor
  doc: The `length` indices along a dimension from `start`, which is one integer in a tensor.
  composite: narrow
  complex: same
  variants: [function, method]
