# Matrices of any shape and rank: the rank itself, the pseudoinverse, and least squares.
# An op named linalg_x is `glasstorch.linalg.x`. See Note [Gradients of complex matrices].

- op: linalg_matrix_rank.tensors(Tensor input, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  doc: The number of singular values above both `atol` and `rtol` times the largest.
  composite: matrix_rank
  complex: same
  autocast: float32
  variants: [out]

- op: linalg_matrix_rank.numbers(Tensor input, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  doc: The same, with numbers for tolerances.
  composite: matrix_rank
  complex: same
  autocast: float32
  variants: [out]

- op: linalg_matrix_rank.tol(Tensor input, Operand tol, bool hermitian=False) -> Tensor
  doc: The number of singular values above `tol`.
  composite: matrix_rank
  complex: same
  autocast: float32
  variants: [out]

- op: linalg_pinv.tensors(Tensor input, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  doc: The pseudoinverse, from the singular values above both `atol` and `rtol` times the largest.
  shape: pinv
  kernel: pinv
  complex: same
  variants: [out]
  gradient: {input: "gradient::pinv(grad, input, result)"}

- op: linalg_pinv.numbers(Tensor input, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  doc: The same, with numbers for tolerances.
  composite: pinv
  complex: same
  variants: [out]

- op: linalg_pinv.rcond(Tensor input, Operand rcond, bool hermitian=False) -> Tensor
  doc: The same, with `rcond` for `rtol`.
  composite: pinv
  complex: same
  variants: [out]

- op: pinverse(Tensor input, float rcond=1e-15) -> Tensor
  doc: The older spelling of `linalg.pinv`.
  composite: pinverse
  complex: same
  autocast: float32
  variants: [function, method]

- op: _linalg_lstsq(Tensor A, Tensor B, float rcond, str driver) -> (Tensor solution, Tensor rank, Tensor singular_values)
  doc: Least squares for matrices with the same batch, by the LAPACK routine named `driver`.
  shape: least_squares
  kernel: least_squares
  complex: same
  auxiliary: [singular_values]
  gradient:
    "A, B": gradient::least_squares(grad, A, B, rcond, wanted)

- op: linalg_lstsq(Tensor input, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
  doc: The shortest X that brings `input @ X` closest to `b`. What the driver does not find is empty.
  composite: lstsq
  complex: same
  autocast: float32
  variants: [out]
