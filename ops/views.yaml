# Other ways to see the same memory.

- op: alias(Tensor input) -> Tensor
  doc: A view of the whole tensor.
  view: alias
  gradient: {input: grad}

- op: detach(Tensor input) -> Tensor
  doc: The same elements, cut off from the graph.
  view: alias
  variants: [function, method]
  gradient: none

- op: view(Tensor input, int... size) -> Tensor
  doc: The same elements, in the same order, under another shape. One size may be -1.
  view: view
  variants: [method]
  gradient: {input: "reshape(grad, input.sizes())"}

- op: view.dtype(Tensor input, DType dtype) -> Tensor
  doc: The same bytes, read as another dtype.
  view: view
  variants: [method]
  gradient: none

- op: _unsafe_view(Tensor input, int... size) -> Tensor
  doc: Reshapes a temporary that nothing else holds, so the result is not tracked as a view.
  view: view
  consumes_input: true
  gradient: {input: "reshape(grad, input.sizes())"}

- op: as_strided(Tensor input, int[] size, int[] stride, int? storage_offset=None) -> Tensor
  doc: A view of the tensor's storage with any sizes, strides and offset that fit inside it.
  view: as_strided
  variants: [function, method, inplace]
  inplace_node: AsStridedBackward1
  gradient: {input: "gradient::as_strided(grad, layout(input), stride, storage_offset)"}

- op: _as_strided_sum(Tensor values, int length, int[] stride, int storage_offset) -> Tensor
  doc: A flat tensor of zeros, with each value added at the place that the strides give it.
  shape: as_strided_sum
  kernel: as_strided_sum
  widen_half: true
  complex: parts
  gradient:
    values: as_strided(clone(grad, MemoryFormat::Contiguous), values.sizes(), stride, storage_offset)

- op: expand(Tensor input, int... size) -> Tensor
  doc: Repeats dimensions of size 1, and adds new ones in front, without copying.
  view: expand
  variants: [method]
  gradient: {input: grad}

- op: permute(Tensor input, int... dims) -> Tensor
  doc: The dimensions in another order.
  view: permute
  variants: [function, method]
  gradient: {input: "gradient::permute(grad, dims)"}

- op: transpose(Tensor input, int dim0, int dim1) -> Tensor
  doc: Swaps two dimensions.
  view: transpose
  variants: [function, method, inplace]
  aliases: [swapdims]
  inplace_node: TransposeBackward1
  gradient: {input: "transpose(grad, dim0, dim1)"}

- op: t(Tensor input) -> Tensor
  doc: The transpose of a matrix. A vector or a number is left as it is.
  view: t
  variants: [function, method, inplace]
  inplace_node: TBackward1
  gradient: {input: t(grad)}

- op: squeeze(Tensor input) -> Tensor
  doc: Removes every dimension of size 1.
  view: squeeze
  variants: [function, method, inplace]
  inplace_node: SqueezeBackward3
  gradient: {input: "reshape(grad, input.sizes())"}

- op: squeeze.dim(Tensor input, int dim) -> Tensor
  doc: Removes a dimension if its size is 1.
  view: squeeze
  variants: [function, method, inplace]
  node: SqueezeBackward1
  inplace_node: SqueezeBackward4
  gradient: {input: "reshape(grad, input.sizes())"}

- op: squeeze.dims(Tensor input, int... dim) -> Tensor
  doc: Removes those of the dimensions whose size is 1.
  view: squeeze_dims
  variants: [function, method, inplace]
  node: SqueezeBackward2
  inplace_node: SqueezeBackward5
  gradient: {input: "reshape(grad, input.sizes())"}

- op: unsqueeze(Tensor input, int dim) -> Tensor
  doc: Inserts a dimension of size 1.
  view: unsqueeze
  variants: [function, method, inplace]
  inplace_node: UnsqueezeBackward1
  gradient: {input: "squeeze(grad, dim)"}

- op: select(Tensor input, int dim, int index) -> Tensor
  doc: One index along a dimension, which disappears.
  view: select
  variants: [function, method]
  gradient: {input: "gradient::select(grad, input.sizes(), dim, index)"}

- op: slice(Tensor input, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
  doc: A range of indices along a dimension, as `start:end:step` gives.
  view: slice
  gradient: {input: "gradient::slice(grad, input.sizes(), dim, start, end, step)"}

- op: diagonal(Tensor input, int offset=0, int dim1=0, int dim2=1) -> Tensor
  doc: A diagonal of two dimensions, as a new last dimension.
  view: diagonal
  variants: [function, method]
  gradient: {input: "gradient::diagonal(grad, input.sizes(), offset, dim1, dim2)"}

- op: unfold(Tensor input, int dimension, int size, int step) -> Tensor
  doc: Sliding windows along a dimension, as a new last dimension.
  view: unfold
  variants: [method]
  gradient: {input: "gradient::unfold(grad, input.sizes(), dimension, size, step)"}

- op: split(Tensor input, int split_size, int dim=0) -> Tensor[]
  doc: Pieces of one size along a dimension. The last may be smaller.
  view: split
  variants: [method]
  gradient: {input: "gradient::join(grads, input.sizes(), dim)"}

- op: split.sizes(Tensor input, int[] split_size, int dim=0) -> Tensor[]
  doc: Pieces of the given sizes along a dimension.
  composite: split
  complex: same
  variants: [method]

- op: split_with_sizes(Tensor input, int[] split_sizes, int dim=0) -> Tensor[]
  doc: Pieces of the given sizes along a dimension.
  view: split_with_sizes
  variants: [function, method]
  gradient: {input: "gradient::join(grads, input.sizes(), dim)"}

- op: unbind(Tensor input, int dim=0) -> Tensor[]
  doc: Every index along a dimension, which disappears.
  view: unbind
  variants: [function, method]
  gradient: {input: "gradient::join(grads, input.sizes(), dim)"}

- op: reshape(Tensor input, int... shape) -> Tensor
  doc: The elements under another shape, as a view if the strides allow, or else as a copy.
  composite: reshape
  complex: same
  variants: [function, method]

- op: reshape_as(Tensor input, Tensor other) -> Tensor
  doc: Reshapes to the shape of `other`.
  composite: reshape_as
  complex: same
  variants: [method]

- op: view_as(Tensor input, Tensor other) -> Tensor
  doc: A view with the shape of `other`.
  composite: view_as
  complex: same
  variants: [method]

- op: expand_as(Tensor input, Tensor other) -> Tensor
  doc: Expands to the shape of `other`.
  composite: expand_as
  complex: same
  variants: [method]

- op: broadcast_to(Tensor input, int... size) -> Tensor
  doc: Expands to a shape.
  composite: broadcast_to
  complex: same
  variants: [function, method]

- op: broadcast_tensors(Tensor... tensors) -> Tensor[]
  doc: Expands all the tensors to their common shape.
  composite: broadcast_tensors
  complex: same
  variants: [function]

- op: flatten(Tensor input, int start_dim=0, int end_dim=-1) -> Tensor
  doc: Merges a range of dimensions into one.
  composite: flatten
  complex: same
  variants: [function, method]

- op: ravel(Tensor input) -> Tensor
  doc: All the elements, as one contiguous vector.
  composite: ravel
  complex: same
  variants: [function, method]

- op: unflatten(Tensor input, int dim, int[] sizes) -> Tensor
  doc: Splits one dimension into several.
  composite: unflatten
  complex: same
  variants: [function, method]

- op: narrow(Tensor input, int dim, int start, int length) -> Tensor
  doc: The `length` indices from `start` along a dimension.
  composite: narrow
  complex: same
  variants: [function, method]

- op: chunk(Tensor input, int chunks, int dim=0) -> Tensor[]
  doc: At most `chunks` pieces of one size along a dimension. The last may be smaller.
  composite: chunk
  complex: same
  variants: [function, method]

- op: tensor_split.sections(Tensor input, int sections, int dim=0) -> Tensor[]
  doc: Exactly `sections` pieces along a dimension, whose sizes differ by at most one.
  composite: tensor_split
  complex: same
  variants: [function, method]

- op: tensor_split.indices(Tensor input, int[] indices, int dim=0) -> Tensor[]
  doc: The pieces between the given indices along a dimension.
  composite: tensor_split
  complex: same
  variants: [function, method]

- op: movedim(Tensor input, int[1] source, int[1] destination) -> Tensor
  doc: Moves dimensions to new places, and keeps the order of the rest.
  composite: movedim
  complex: same
  variants: [function, method]
  aliases: [moveaxis]
