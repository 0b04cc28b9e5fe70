# Reductions.

- op: sum(Tensor input, int[1]? dim=None, bool keepdim=False) -> Tensor
  doc: The sum over some dimensions, or over all.
  shape: sum
  kernel: sum
  variants: [function, method, out]
  gradient: {input: "gradient::sum(grad, input.sizes(), dim)"}
