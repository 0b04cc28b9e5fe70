# Factorisations into triangles (Cholesky, LU and LDL), and the determinants that follow from them.
# An op named linalg_x is `glasstorch.linalg.x`. See Note [Gradients of complex matrices].

- op: linalg_cholesky_ex(Tensor input, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)
  doc: The Cholesky factor, and the order of the first leading minor that is not positive, or 0.
  shape: cholesky_ex
  kernel: cholesky_ex
  complex: same
  autocast: float32
  variants: [out]
  gradient: {input: "gradient::cholesky(grad, L, upper)"}

- op: linalg_cholesky(Tensor input, *, bool upper=False) -> Tensor
  doc: The lower triangular `L` with `L @ L.mH == input`, for a positive-definite matrix.
  composite: cholesky
  complex: same
  variants: [out]

- op: cholesky(Tensor input, bool upper=False) -> Tensor
  doc: The older spelling of `linalg.cholesky`.
  composite: cholesky
  complex: same
  variants: [function, method, out]

- op: linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)
  doc: As `lu_factor`, with the position of the first zero on U's diagonal, or 0, in place of an error.
  shape: lu_factor_ex
  kernel: lu_factor_ex
  complex: same
  variants: [out]
  gradient: {A: "gradient::lu_factor(grad, LU, pivots)"}

- op: linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)
  doc: Both triangles of the LU factorisation in one matrix, and the row swaps, counted from 1.
  composite: lu_factor
  complex: same
  variants: [out]

- op: linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
  doc: A permutation, a unit lower and an upper triangular matrix, with `P @ L @ U == A`.
  composite: lu
  complex: same
  variants: [out]

- op: lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)
  doc: The three matrices that the results of `linalg.lu_factor` stand for.
  composite: lu_unpack
  complex: same
  variants: [function, out]

- op: _pivot_order(Tensor pivots, int rows) -> Tensor
  doc: For each row of `L @ U`, the row of the factored matrix that the swaps have brought there.
  shape: pivot_order
  kernel: pivot_order
  gradient: none

- op: linalg_ldl_factor_ex(Tensor input, *, bool hermitian=False, bool check_errors=False) -> (Tensor LD, Tensor pivots, Tensor info)
  doc: As `ldl_factor`, with the position of the first zero on D's diagonal, or 0, in place of an error.
  shape: ldl_factor_ex
  kernel: ldl_factor_ex
  complex: same
  variants: [out]

- op: linalg_ldl_factor(Tensor input, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)
  doc: The Bunch-Kaufman factorisation of a symmetric or Hermitian matrix, in LAPACK's packed form.
  composite: ldl_factor
  complex: same
  variants: [out]

- op: linalg_det(Tensor A) -> Tensor
  doc: The determinant of each square matrix.
  shape: det
  kernel: det
  complex: same
  variants: [out]
  gradient: {A: "gradient::det(grad, A, result)"}

- op: det(Tensor input) -> Tensor
  doc: The determinant of each square matrix.
  composite: det
  complex: same
  variants: [function, method]

- op: linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  doc: The determinant's sign and the logarithm of its size, which do not overflow as it can.
  shape: slogdet
  kernel: slogdet
  complex: same
  variants: [out]
  gradient: {A: "gradient::slogdet(grad, grad_logabsdet, A, sign)"}

- op: slogdet(Tensor input) -> (Tensor sign, Tensor logabsdet)
  doc: The determinant's sign and the logarithm of its size, which do not overflow as it can.
  composite: slogdet
  complex: same
  variants: [function, method, out]

- op: logdet(Tensor input) -> Tensor
  doc: The logarithm of the determinant; NaN where a real one is negative.
  composite: logdet
  complex: same
  variants: [function, method]
