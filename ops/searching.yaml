# Ops that group equal values, count them, or place them among sorted ones.

- op: _distinct(Tensor input, int? dim, bool consecutive, bool return_inverse) -> (Tensor, Tensor, Tensor)
  doc: The distinct elements or slices, the group of each of the input's, and the size of each group.
  shape: from_data
  kernel: distinct

- op: bincount(Tensor input, Tensor? weights=None, int minlength=0) -> Tensor
  doc: How often each non-negative integer occurs in a vector, or the sum of its weights.
  shape: from_data
  kernel: bincount
  variants: [function, method]

- op: searchsorted.tensor(Tensor sorted_sequence, Tensor input, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  doc: Where each value would go in a sorted row, before its equals or, with `right`, after them.
  shape: searchsorted
  kernel: searchsorted
  variants: [function, out]
  gradient: none

- op: searchsorted.number(Tensor sorted_sequence, Scalar input, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  doc: Where each value would go in a sorted row, before its equals or, with `right`, after them.
  composite: searchsorted
  variants: [function, out]

- op: bucketize.tensor(Tensor input, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  doc: The bucket that each value falls in, between rising `boundaries`.
  composite: bucketize
  variants: [function, out]

- op: bucketize.number(Scalar input, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  doc: The bucket that each value falls in, between rising `boundaries`.
  composite: bucketize
  variants: [function, out]

- op: isin.tensors(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
  doc: Whether each element is among the test elements. Repeats in either are always allowed.
  shape: isin
  kernel: isin
  complex: same
  variants: [function, out]
  gradient: none

- op: isin.number(Tensor elements, Scalar test_element, *, bool assume_unique=False, bool invert=False) -> Tensor
  doc: Whether each element equals a number.
  composite: isin
  complex: same
  variants: [function, out]

- op: isin.number_first(Scalar element, Tensor test_elements, *, bool assume_unique=False, bool invert=False) -> Tensor
  doc: Whether a number is among the test elements.
  composite: isin
  complex: same
  variants: [function, out]
