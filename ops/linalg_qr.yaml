# The QR factorisation, and the Householder reflections that it is made of.
# An op named linalg_x is `glasstorch.linalg.x`. See Note [Gradients of complex matrices].

- op: linalg_qr(Tensor A, str mode="reduced") -> (Tensor Q, Tensor R)
  doc: Orthonormal columns Q and a triangle R with `Q @ R == A`. The mode is reduced, complete or r.
  shape: qr
  kernel: qr
  complex: same
  autocast: float32
  variants: [out]
  gradient: {A: "gradient::qr(grad, grad_R, Q, R, mode)"}

- op: qr(Tensor input, bool some=True) -> (Tensor Q, Tensor R)
  doc: The older spelling of `linalg.qr`, which is reduced if `some` and otherwise complete.
  composite: older_qr
  complex: same
  variants: [function, method, out]

- op: geqrf(Tensor input) -> (Tensor a, Tensor tau)
  doc: The QR factorisation in LAPACK's form, with R above the reflections that make up Q.
  shape: geqrf
  kernel: geqrf
  complex: same
  autocast: float32
  variants: [function, method, out]

- op: linalg_householder_product(Tensor input, Tensor tau) -> Tensor
  doc: The first columns of the product of the reflections that `geqrf` returns.
  shape: householder_product
  kernel: householder_product
  reference: householder_product
  complex: same
  autocast: float32
  variants: [out]

- op: orgqr(Tensor input, Tensor input2) -> Tensor
  doc: The older spelling of `linalg.householder_product`.
  composite: orgqr
  complex: same
  variants: [function, method, out]

- op: ormqr(Tensor input, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
  doc: Multiplies `input3` by the Q, or its adjoint, of the results of `geqrf`, without forming Q.
  shape: ormqr
  kernel: ormqr
  reference: ormqr
  complex: same
  autocast: float32
  variants: [function, method, out]
