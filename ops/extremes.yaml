# The largest and smallest elements, and where they are. NaN beats every number in both directions,
# and of equal elements the first is chosen.

- op: amax(Tensor input, int[1]? dim=None, bool keepdim=False) -> Tensor
  doc: The largest element over the given dimensions. Ties share the gradient.
  shape: extreme
  kernel: amax
  variants: [function, method, out]
  gradient: {input: "gradient::among_ties(grad, input, result, dim, keepdim)"}

- op: amin(Tensor input, int[1]? dim=None, bool keepdim=False) -> Tensor
  doc: The smallest element over the given dimensions. Ties share the gradient.
  shape: extreme
  kernel: amin
  variants: [function, method, out]
  gradient: {input: "gradient::among_ties(grad, input, result, dim, keepdim)"}

- op: aminmax(Tensor input, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
  doc: The smallest and the largest element, of all or along one dimension.
  composite: aminmax
  variants: [function, method, out]

- op: max(Tensor input) -> Tensor
  doc: The largest of all elements. Ties share the gradient.
  shape: extreme
  kernel: max
  variants: [function, method, out]
  node: MaxBackward1
  gradient: {input: "gradient::among_ties(grad, input, result)"}

- op: max.other(Tensor input, Tensor other) -> Tensor
  doc: The larger of each pair of elements.
  composite: max
  variants: [function, method, out]

- op: max.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The largest element along one dimension, and its position.
  shape: extreme_along
  kernel: max
  variants: [function, method, out]
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, keepdim)"}

- op: min(Tensor input) -> Tensor
  doc: The smallest of all elements. Ties share the gradient.
  shape: extreme
  kernel: min
  variants: [function, method, out]
  node: MinBackward1
  gradient: {input: "gradient::among_ties(grad, input, result)"}

- op: min.other(Tensor input, Tensor other) -> Tensor
  doc: The smaller of each pair of elements.
  composite: min
  variants: [function, method, out]

- op: min.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The smallest element along one dimension, and its position.
  shape: extreme_along
  kernel: min
  variants: [function, method, out]
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, keepdim)"}

- op: argmax(Tensor input, int? dim=None, bool keepdim=False) -> Tensor
  doc: The position of the largest element, along one dimension or in the flattened tensor.
  composite: argmax
  variants: [function, method, out]

- op: argmin(Tensor input, int? dim=None, bool keepdim=False) -> Tensor
  doc: The position of the smallest element, along one dimension or in the flattened tensor.
  composite: argmin
  variants: [function, method, out]
