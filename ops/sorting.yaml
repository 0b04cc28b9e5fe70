# Ordering along one dimension. NaN counts as the largest value, and equal elements always keep
# their order, whatever `stable` says.

- op: sort(Tensor input, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  doc: The elements in order along one dimension, and where each came from.
  shape: sort
  kernel: sort
  variants: [function, method, out]
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, true)"}

- op: sort.stable(Tensor input, *, bool? stable, int dim=-1, bool descending=False)
    -> (Tensor values, Tensor indices)
  doc: The same. Equal elements keep their order.
  shape: sort
  kernel: sort
  variants: [function, method, out]
  node: SortBackward1
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, true)"}

- op: argsort(Tensor input, int dim=-1, bool descending=False, *, bool stable=False) -> Tensor
  doc: The positions that put the elements in order along one dimension.
  composite: argsort
  variants: [function, method, out]

- op: msort(Tensor input) -> Tensor
  doc: The elements in order along the first dimension.
  composite: msort
  variants: [function, method, out]

- op: topk(Tensor input, int k, int dim=-1, bool largest=True, bool sorted=True)
    -> (Tensor values, Tensor indices)
  doc: The k largest or smallest elements along one dimension, and their positions.
  shape: topk
  kernel: topk
  variants: [function, method, out]
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, true)"}

- op: kthvalue(Tensor input, int k, int dim=-1, bool keepdim=False)
    -> (Tensor values, Tensor indices)
  doc: The k-th smallest element along one dimension, counting from 1, and its position.
  shape: kthvalue
  kernel: kthvalue
  variants: [function, method, out]
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, keepdim)"}

- op: median(Tensor input) -> Tensor
  doc: The middle of all elements, or the lower of the two there. It is NaN if any element is.
  shape: median
  kernel: median
  variants: [function, method]
  gradient: {input: "gradient::among_ties(grad, input, result)"}

- op: median.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The middle element along one dimension, and its position.
  shape: median_along
  kernel: median
  variants: [function, method, out]
  node: MedianBackward1
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, keepdim)"}

- op: nanmedian(Tensor input) -> Tensor
  doc: The median of the elements that are not NaN.
  shape: median
  kernel: nanmedian
  variants: [function, method]
  gradient: {input: "gradient::among_ties(grad, input, result)"}

- op: nanmedian.dim(Tensor input, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The median of the elements that are not NaN along one dimension, and its position.
  shape: median_along
  kernel: nanmedian
  variants: [function, method, out]
  node: NanmedianBackward1
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, keepdim)"}

- op: mode(Tensor input, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  doc: The smallest of the most frequent elements along one dimension, and its last position.
  shape: mode
  kernel: mode
  variants: [function, method, out]
  gradient: {input: "gradient::to_chosen(grad, input.sizes(), dim, indices, keepdim)"}
