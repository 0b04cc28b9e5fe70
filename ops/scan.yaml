# Running totals along one dimension.

- op: cumsum(Tensor input, int dim, *, DType? dtype=None) -> Tensor
  doc: The sum of each element and those before it. Integers are added up as int64.
  shape: scan
  kernel: cumsum
  complex: parts
  variants: [function, method, inplace, out]
  gradient: {input: "_recurrence(grad, {}, dim, true)"}

- op: cumprod(Tensor input, int dim, *, DType? dtype=None) -> Tensor
  doc: The product of each element and those before it. Integers are multiplied as int64.
  shape: scan
  kernel: cumprod
  variants: [function, method, inplace, out]
  gradient: {input: "gradient::shifted(result, dim, 1) * _recurrence(grad, input, dim, true)"}

# It is its own gradient, and gives cumprod one that needs no division and so is right at zeros.
- op: _recurrence(Tensor input, Tensor? links, int dim, bool reverse) -> Tensor
  doc: Adds to each element its predecessor's result times the link between them, 1 by default.
    Link i lies between elements i - 1 and i.
  shape: recurrence
  kernel: recurrence
  gradient:
    input: _recurrence(grad, links, dim, !reverse)
    links: gradient::recurrence_links(grad, links, result, dim, reverse)
