# Views in a form that shares no memory: a contiguous copy of what a view sees, or a copy of the
# whole tensor in which that part is replaced.

- op: alias_copy(Tensor input) -> Tensor
  doc: A contiguous copy.
  composite: alias_copy
  complex: same
  variants: [function, out]

- op: detach_copy(Tensor input) -> Tensor
  doc: A copy of what `detach` gives.
  composite: detach_copy
  complex: same
  variants: [function, out]

- op: as_strided_copy(Tensor input, int[] size, int[] stride, int? storage_offset=None) -> Tensor
  doc: A copy of what `as_strided` gives.
  composite: as_strided_copy
  complex: same
  variants: [function, out]

- op: diagonal_copy(Tensor input, int offset=0, int dim1=0, int dim2=1) -> Tensor
  doc: A copy of what `diagonal` gives.
  composite: diagonal_copy
  complex: same
  variants: [function, out]

- op: expand_copy(Tensor input, int[] size) -> Tensor
  doc: A copy of what `expand` gives.
  composite: expand_copy
  complex: same
  variants: [function, out]

- op: narrow_copy(Tensor input, int dim, int start, int length) -> Tensor
  doc: A copy of what `narrow` gives.
  composite: narrow_copy
  complex: same
  variants: [function, method, out]

- op: permute_copy(Tensor input, int[] dims) -> Tensor
  doc: A copy of what `permute` gives.
  composite: permute_copy
  complex: same
  variants: [function, out]

- op: select_copy(Tensor input, int dim, int index) -> Tensor
  doc: A copy of what `select` gives.
  composite: select_copy
  complex: same
  variants: [function, out]

- op: slice_copy(Tensor input, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
  doc: A copy of what `slice` gives.
  composite: slice_copy
  complex: same
  variants: [function, out]

- op: squeeze_copy(Tensor input) -> Tensor
  doc: A copy of what `squeeze` gives.
  composite: squeeze_copy
  complex: same
  variants: [function, out]

- op: squeeze_copy.dims(Tensor input, int[1] dim) -> Tensor
  doc: A copy of what `squeeze` gives.
  composite: squeeze_copy
  complex: same
  variants: [function, out]

- op: t_copy(Tensor input) -> Tensor
  doc: A copy of what `t` gives.
  composite: t_copy
  complex: same
  variants: [function, out]

- op: transpose_copy(Tensor input, int dim0, int dim1) -> Tensor
  doc: A copy of what `transpose` gives.
  composite: transpose_copy
  complex: same
  variants: [function, out]

- op: unfold_copy(Tensor input, int dimension, int size, int step) -> Tensor
  doc: A copy of what `unfold` gives.
  composite: unfold_copy
  complex: same
  variants: [function, out]

- op: unsqueeze_copy(Tensor input, int dim) -> Tensor
  doc: A copy of what `unsqueeze` gives.
  composite: unsqueeze_copy
  complex: same
  variants: [function, out]

- op: view_copy(Tensor input, int[] size) -> Tensor
  doc: A copy of what `view` gives.
  composite: view_copy
  complex: same
  variants: [function, out]

- op: view_copy.dtype(Tensor input, DType dtype) -> Tensor
  doc: A copy of what `view` gives.
  composite: view_copy
  complex: same
  variants: [function, out]

- op: view_as_real_copy(Tensor input) -> Tensor
  doc: A copy of what `view_as_real` gives.
  composite: view_as_real_copy
  complex: same
  variants: [function, out]

- op: view_as_complex_copy(Tensor input) -> Tensor
  doc: A copy of what `view_as_complex` gives.
  composite: view_as_complex_copy
  complex: same
  variants: [function, out]

- op: split_copy(Tensor input, int split_size, int dim=0) -> Tensor[]
  doc: Copies of what `split` gives.
  composite: split_copy
  complex: same

- op: split_with_sizes_copy(Tensor input, int[] split_sizes, int dim=0) -> Tensor[]
  doc: Copies of what `split_with_sizes` gives.
  composite: split_with_sizes_copy
  complex: same

- op: unbind_copy(Tensor input, int dim=0) -> Tensor[]
  doc: Copies of what `unbind` gives.
  composite: unbind_copy
  complex: same

- op: select_scatter(Tensor input, Tensor src, int dim, int index) -> Tensor
  doc: A copy of `input`, with `src` in the part that `select` picks.
  composite: select_scatter
  complex: same
  variants: [function, method]

- op: slice_scatter(Tensor input, Tensor src, int dim=0, int? start=None, int? end=None, int step=1) -> Tensor
  doc: A copy of `input`, with `src` in the part that `slice` picks.
  composite: slice_scatter
  complex: same
  variants: [function, method, out]

- op: diagonal_scatter(Tensor input, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  doc: A copy of `input`, with `src` in the part that `diagonal` picks.
  composite: diagonal_scatter
  complex: same
  variants: [function, method]

- op: as_strided_scatter(Tensor input, Tensor src, int[] size, int[] stride, int? storage_offset=None) -> Tensor
  doc: A copy of `input`, with `src` in the part that `as_strided` picks.
  composite: as_strided_scatter
  complex: same
  variants: [function, method]
