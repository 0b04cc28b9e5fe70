# Lookups of class numbers: in a table of vectors, or as one-hot rows.

- op: embedding(Tensor weight, Tensor indices, int padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  doc: The rows of `weight` at `indices`. Row `padding_idx` gets no gradient.
  shape: embedding
  kernel: embedding
  complex: parts
  variants: [function]
  gradient:
    weight: _embedding_backward(grad, indices, weight.size(0), padding_idx, scale_grad_by_freq)

- op: _embedding_backward(Tensor grad_output, Tensor indices, int rows, int padding_idx, bool scale_grad_by_freq) -> Tensor
  doc: For each row of a table, the sum or the mean of the gradients of its lookups.
  shape: embedding_backward
  kernel: embedding_backward
  widen_half: true
  node: EmbeddingDenseBackwardBackward0
  gradient:
    grad_output: gradient::embedding_backward(grad, indices, padding_idx, scale_grad_by_freq)

- op: embedding_renorm_(Tensor! weight, Tensor indices, float max_norm, float norm_type) -> Tensor
  doc: Shrinks the rows of `weight` at `indices` whose norm is above `max_norm`.
  check: embedding_renorm
  update: embedding_renorm
  variants: [function]

- op: one_hot(Tensor tensor, int num_classes=-1) -> Tensor
  doc: Adds a last dimension that is 1 at each element's class and 0 elsewhere.
  composite: one_hot

- op: _one_hot(Tensor input, int num_classes) -> Tensor
  doc: One-hot rows for a known number of classes.
  shape: one_hot
  kernel: one_hot
  gradient: none

- op: _one_hot_to_largest(Tensor input) -> Tensor
  doc: One-hot rows that are just long enough for the largest class.
  shape: from_data
  kernel: one_hot_to_largest
  gradient: none
