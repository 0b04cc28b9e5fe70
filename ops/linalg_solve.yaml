# Square systems of linear equations, and inverses.
# An op named linalg_x is `glasstorch.linalg.x`. See Note [Gradients of complex matrices].

- op: _linalg_solve(Tensor A, Tensor B, bool check_errors) -> (Tensor result, Tensor info, Tensor LU, Tensor pivots)
  doc: Solves `A @ X = B` for matrices, and keeps A's factors for the gradient.
  shape: solve_and_factor
  kernel: solve_and_factor
  complex: same
  auxiliary: [LU]
  node: LinalgSolveExBackward0
  gradient:
    "A, B": gradient::solve(grad, A, result, LU, pivots, wanted)

- op: linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor result, Tensor info)
  doc: As `solve`, with an `info` that is not 0 for a singular matrix in place of an error.
  composite: solve_ex
  complex: same
  variants: [out]

- op: linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  doc: The X with `A @ X == B`, or with `X @ A == B` if not `left`. B may hold vectors.
  composite: solve
  complex: same
  autocast: float32
  variants: [out]

- op: linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
  doc: As `inv`, with an `info` that is not 0 for a singular matrix in place of an error.
  shape: inv_ex
  kernel: inv_ex
  complex: same
  autocast: float32
  variants: [out]
  gradient: {A: "gradient::inverse(grad, inverse)"}

- op: linalg_inv(Tensor A) -> Tensor
  doc: The inverse of each square matrix.
  composite: inverse
  complex: same
  variants: [out]

- op: inverse(Tensor input) -> Tensor
  doc: The inverse of each square matrix.
  composite: inverse
  complex: same
  variants: [function, method, out]

- op: linalg_solve_triangular(Tensor input, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
  doc: As `solve`, for one triangle of `input`, with ones on its diagonal if `unitriangular`.
  shape: solve_triangular
  kernel: solve_triangular
  complex: same
  variants: [out]
  gradient:
    "input, B": gradient::solve_triangular(grad, input, result, upper, left, unitriangular, wanted)

- op: triangular_solve(Tensor input, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)
  doc: The older spelling of `linalg.solve_triangular`, with the right-hand side first.
  composite: triangular_solve
  complex: same
  autocast: float32
  variants: [function, method, out]

- op: _linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, bool adjoint) -> Tensor
  doc: Solves `A @ X = B`, or `A.mH @ X = B`, from A's factors.
  shape: solve_factored
  kernel: solve_factored
  complex: same
  gradient:
    "LU, B": gradient::lu_solve(grad, LU, pivots, result, adjoint, wanted)

- op: linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor
  doc: As `solve`, from the results of `lu_factor`. With `adjoint`, it solves for `A.mH`.
  composite: lu_solve
  complex: same
  variants: [out]

- op: lu_solve(Tensor input, Tensor LU_data, Tensor LU_pivots) -> Tensor
  doc: The older spelling of `linalg.lu_solve`, with the right-hand side first.
  composite: older_lu_solve
  complex: same
  autocast: float32
  variants: [function, method, out]

- op: linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor
  doc: As `solve`, from the results of `ldl_factor`.
  shape: ldl_solve
  kernel: ldl_solve
  complex: same
  variants: [out]

- op: cholesky_solve(Tensor input, Tensor input2, bool upper=False) -> Tensor
  doc: The X with `A @ X == input`, where `input2` is the Cholesky factor of A.
  shape: cholesky_solve
  kernel: cholesky_solve
  complex: same
  autocast: float32
  variants: [function, method, out]
  gradient:
    "input, input2": gradient::cholesky_solve(grad, input2, result, upper, wanted)

- op: cholesky_inverse(Tensor input, bool upper=False) -> Tensor
  doc: The inverse of a positive-definite matrix, from its Cholesky factor.
  shape: cholesky_inverse
  kernel: cholesky_inverse
  complex: same
  autocast: float32
  variants: [function, method, out]
  gradient:
    input: gradient::of_cholesky_factor(gradient::inverse(grad, result), input, upper)

- op: linalg_tensorinv(Tensor input, int ind=2) -> Tensor
  doc: The inverse of a tensor, seen as a matrix whose rows are its first `ind` dimensions.
  composite: tensorinv
  complex: same
  autocast: float32
  variants: [out]

- op: linalg_tensorsolve(Tensor input, Tensor other, int[]? dims=None) -> Tensor
  doc: The X with `tensordot(input, X, X.ndim) == other`, once `dims` are moved to the end.
  composite: tensorsolve
  complex: same
  autocast: float32
  variants: [out]
