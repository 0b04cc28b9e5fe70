# Ops that copy a tensor's elements into another arrangement.

- op: repeat(Tensor input, int... repeats) -> Tensor
  doc: Lays copies of the whole tensor side by side, `repeats[d]` of them along dimension d.
  shape: repeat
  kernel: repeat
  complex: parts
  variants: [method]
  gradient:
    input: gradient::repeat(grad, input.sizes(), repeats)

- op: tile(Tensor input, int... dims) -> Tensor
  doc: Like `repeat`, but leading dimensions that have no count are left as they are.
  composite: tile
  complex: same
  variants: [function, method]

- op: repeat_interleave.counts(Tensor input, Tensor repeats, int? dim=None, *, int? output_size=None) -> Tensor
  doc: Repeats each slice along `dim` in its place, or each element if there is no `dim`.
  composite: repeat_interleave
  complex: same
  variants: [function, method]

- op: repeat_interleave.count(Tensor input, int repeats, int? dim=None, *, int? output_size=None) -> Tensor
  doc: Repeats each slice along `dim` in its place, or each element if there is no `dim`.
  composite: repeat_interleave
  complex: same
  variants: [function, method]

- op: repeat_interleave.positions(Tensor repeats, *, int? output_size=None) -> Tensor
  doc: With counts alone, each position i repeated `repeats[i]` times.
  shape: from_data
  kernel: repeat_positions
  variants: [function]
  gradient: none

- op: flip(Tensor input, int... dims) -> Tensor
  doc: Reverses the order of the elements along each of `dims`.
  shape: flip
  kernel: flip
  complex: parts
  variants: [function, method]
  gradient: {input: "flip(grad, dims)"}

- op: fliplr(Tensor input) -> Tensor
  doc: Reverses the order of the columns.
  composite: fliplr
  complex: same
  variants: [function, method]

- op: flipud(Tensor input) -> Tensor
  doc: Reverses the order of the rows.
  composite: flipud
  complex: same
  variants: [function, method]

- op: roll(Tensor input, int[1] shifts, int[1] dims=[]) -> Tensor
  doc: Shifts elements along `dims`, or through the flat tensor; those that leave one end enter the other.
  shape: roll
  kernel: roll
  complex: parts
  variants: [function, method]
  gradient: {input: "gradient::roll(grad, shifts, dims)"}

- op: rot90(Tensor input, int k=1, int[] dims=[0, 1]) -> Tensor
  doc: Turns the plane of two dimensions by `k` quarter turns, from the first towards the second.
  shape: rot90
  kernel: rot90
  complex: parts
  variants: [function, method]
  gradient: {input: "rot90(grad, -(k % 4), dims)"}

- op: swapaxes(Tensor input, int axis0, int axis1) -> Tensor
  doc: The same as `transpose`, with NumPy's names.
  composite: swapaxes
  complex: same
  variants: [function, method]

- op: swapaxes_(Tensor! input, int axis0, int axis1) -> Tensor
  doc: The same as `transpose_`, with NumPy's names.
  composite: swapaxes_in_place
  complex: same
  variants: [method]

- op: adjoint(Tensor input) -> Tensor
  doc: The conjugate transpose of each matrix.
  composite: adjoint
  complex: same
  variants: [function, method]

- op: pixel_shuffle(Tensor input, int upscale_factor) -> Tensor
  doc: Spreads each group of r * r channels over an r by r patch of one channel.
  shape: pixel_shuffle
  kernel: pixel_shuffle
  complex: parts
  variants: [function]
  gradient: {input: "pixel_unshuffle(grad, upscale_factor)"}

- op: pixel_unshuffle(Tensor input, int downscale_factor) -> Tensor
  doc: Folds each r by r patch of a channel into r * r channels.
  shape: pixel_unshuffle
  kernel: pixel_unshuffle
  complex: parts
  variants: [function]
  gradient: {input: "pixel_shuffle(grad, downscale_factor)"}

- op: tril(Tensor input, int diagonal=0) -> Tensor
  doc: Each matrix, with zeros above the given diagonal.
  shape: triangle
  kernel: tril
  complex: parts
  variants: [function, method, inplace, out]
  gradient: {input: "tril(grad, diagonal)"}

- op: triu(Tensor input, int diagonal=0) -> Tensor
  doc: Each matrix, with zeros below the given diagonal.
  shape: triangle
  kernel: triu
  complex: parts
  variants: [function, method, inplace, out]
  gradient: {input: "triu(grad, diagonal)"}

- op: diag_embed(Tensor input, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
  doc: Matrices that hold the last dimension of `input` on one diagonal, and zeros elsewhere.
  shape: diag_embed
  kernel: diag_embed
  complex: parts
  variants: [function, method]
  gradient: {input: "diagonal(grad, offset, dim1, dim2)"}

- op: diag(Tensor input, int diagonal=0) -> Tensor
  doc: The matrix with a vector on its diagonal, or a copy of a matrix's diagonal.
  composite: diag
  complex: same
  variants: [function, method, out]

- op: diagflat(Tensor input, int offset=0) -> Tensor
  doc: The matrix with all the elements of `input` on its diagonal.
  composite: diagflat
  complex: same
  variants: [function, method]

- op: fill_diagonal_(Tensor! input, Scalar fill_value, bool wrap=False) -> Tensor
  doc: Fills the main diagonal. With `wrap`, that of a tall matrix starts again after a gap of one row.
  composite: fill_diagonal
  complex: same
  variants: [method]
