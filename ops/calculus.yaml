# Differences, derivatives and integrals of samples along one dimension.

- op: diff(Tensor input, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  doc: Each element minus the one before it, `n` times over.
  composite: diff
  complex: same
  variants: [function, method, out]

- op: trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  doc: The integral by the trapezoid rule, of samples at the points `x`.
  composite: trapezoid
  complex: same
  aliases: [trapz]
  variants: [function]

- op: trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  doc: The integral by the trapezoid rule, of samples `dx` apart.
  composite: trapezoid
  complex: same
  aliases: [trapz]
  variants: [function]

- op: cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  doc: The running integral by the trapezoid rule, of samples at the points `x`.
  composite: cumulative_trapezoid
  complex: same
  variants: [function]

- op: cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  doc: The running integral by the trapezoid rule, of samples `dx` apart.
  composite: cumulative_trapezoid
  complex: same
  variants: [function]

- op: _derivative(Tensor input, Operand spacing, int dim, int edge_order) -> Tensor
  doc: The derivative along one dimension, of samples a number apart or at the points in a vector.
  composite: derivative
  complex: same
