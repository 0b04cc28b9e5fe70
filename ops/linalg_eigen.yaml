# Eigenvalues and singular values. The gradient of the values needs the vectors, so an op that gives
# only values has the full decomposition as its plain form.
# An op named linalg_x is `glasstorch.linalg.x`. See Note [Gradients of complex matrices].

- op: linalg_eigh(Tensor input, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)
  doc: The rising eigenvalues and the eigenvectors of a Hermitian matrix, given by one triangle.
  shape: eigh
  kernel: eigh
  complex: same
  autocast: float32
  variants: [out]
  gradient: {input: "gradient::eigh(grad, grad_eigenvectors, eigenvalues, eigenvectors)"}

- op: linalg_eigvalsh(Tensor input, str UPLO="L") -> Tensor
  doc: The rising eigenvalues of a Hermitian matrix, given by one triangle.
  shape: eigvalsh
  kernel: eigvalsh
  reference: eigvalsh
  complex: same
  autocast: float32
  variants: [out]

- op: linalg_eig(Tensor input) -> (Tensor eigenvalues, Tensor eigenvectors)
  doc: The complex eigenvalues of a square matrix, in no set order, and its unit eigenvectors.
  shape: eig
  kernel: eig
  complex: same
  autocast: float32
  variants: [out]
  gradient: {input: "gradient::eig(grad, grad_eigenvectors, eigenvalues, eigenvectors)"}

- op: linalg_eigvals(Tensor input) -> Tensor
  doc: The complex eigenvalues of a square matrix, in no set order.
  shape: eigvals
  kernel: eigvals
  reference: eigvals
  complex: same
  autocast: float32
  variants: [out]

- op: linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)
  doc: The singular value decomposition `U @ diag(S) @ Vh`, with S falling.
  shape: svd
  kernel: svd
  complex: same
  autocast: float32
  variants: [out]
  gradient: {A: "gradient::svd({grad, grad_S, grad_Vh}, {U, S, Vh})"}

- op: linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor
  doc: The falling singular values of a matrix.
  shape: svdvals
  kernel: svdvals
  reference: svdvals
  complex: same
  autocast: float32
  variants: [out]

- op: svd(Tensor input, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)
  doc: The older spelling of `linalg.svd`, which gives V in place of Vh, and is reduced if `some`.
  composite: older_svd
  complex: same
  autocast: float32
  variants: [function, method, out]
