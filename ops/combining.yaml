# Matrices that are built from the elements of several tensors, or of one vector.

- op: block_diag(Tensor... tensors) -> Tensor
  doc: A matrix with these matrices along its diagonal, and zeros elsewhere. A vector is one row.
  composite: block_diag
  complex: same

- op: cartesian_prod(Tensor... tensors) -> Tensor
  doc: Every way to take one element from each vector, a row for each.
  composite: cartesian_prod
  complex: same
  variants: [function]

- op: combinations(Tensor input, int r=2, bool with_replacement=False) -> Tensor
  doc: Every way to choose `r` elements of a vector in their order, a row for each.
  composite: combinations
  complex: same
  variants: [function]

- op: vander(Tensor x, int? N=None, bool increasing=False) -> Tensor
  doc: The powers of a vector from N - 1 down to 0, or up from 0, as columns.
  composite: vander
  complex: same
  variants: [function]

- op: _combination_indices(int count, int r, bool with_replacement, Device device) -> Tensor
  doc: The positions behind `combinations`.
  shape: combination_indices
  kernel: combination_indices
  gradient: none
