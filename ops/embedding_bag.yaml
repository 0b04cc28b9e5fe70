# Bags of embeddings. A sum over bags is a sparse matrix product; so is its gradient, with the roles
# of rows and bags swapped. A lookup whose row or bag is negative is left out.

- op: >-
    embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False,
    int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False,
    int? padding_idx=None) -> (Tensor, Tensor, Tensor, Tensor)
  doc: The sum, mean or maximum (`mode` 0, 1, 2) of each bag; each lookup's bag; the bags' sizes; and the rows of the maxima.
  composite: embedding_bag
  variants: [function]

- op: >-
    _assign_bags(Tensor indices, Tensor offsets, int rows, bool include_last_offset,
    int padding_idx) -> (Tensor bags, Tensor sizes)
  doc: The bag of each lookup, or -1 for padding, and how many lookups each bag has.
  shape: assign_bags
  kernel: assign_bags
  gradient: none

- op: >-
    _sum_lookups(Tensor table, Tensor sources, Tensor targets, Tensor? weights, int rows,
    bool scale_grad_by_freq=False) -> Tensor
  doc: Adds row `sources[i]` of the table, times `weights[i]`, to row `targets[i]` of the result.
  shape: sum_lookups
  kernel: sum_lookups
  widen_half: true
  node: EmbeddingBagBackward0
  gradient:
    table: gradient::sum_lookups(grad, sources, targets, weights, table.size(0), scale_grad_by_freq)
    weights: _lookup_products(table, sources, grad, targets)

- op: _lookup_products(Tensor left, Tensor left_rows, Tensor right, Tensor right_rows) -> Tensor
  doc: The dot product of row `left_rows[i]` of one table and row `right_rows[i]` of another.
  shape: lookup_products
  kernel: lookup_products
  widen_half: true
  gradient:
    left: _sum_lookups(right, right_rows, left_rows, grad, left.size(0))
    right: _sum_lookups(left, left_rows, right_rows, grad, right.size(0))

- op: _largest_lookups(Tensor table, Tensor sources, Tensor targets, int rows) -> Tensor
  doc: For each target and column, the first source row with the largest element, or -1 if there is none.
  shape: largest_lookups
  kernel: largest_lookups
  widen_half: true
  gradient: none
