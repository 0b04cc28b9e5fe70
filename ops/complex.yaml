# Between complex tensors and their parts. See Note [Complex numbers are pairs].

- op: view_as_real(Tensor input) -> Tensor
  doc: A view of a complex tensor, with a last dimension for the real and the imaginary part.
  view: view_as_real
  variants: [function]
  gradient: {input: "complex(select(grad, -1, 0), select(grad, -1, 1))"}

- op: view_as_complex(Tensor input) -> Tensor
  doc: A complex view of a real tensor whose last dimension holds adjacent pairs.
  view: view_as_complex
  variants: [function]
  gradient: {input: view_as_real(grad)}

- op: complex(Tensor real, Tensor imag) -> Tensor
  doc: Complex numbers from their real and imaginary parts.
  shape: complex
  kernel: complex
  variants: [function, out]
  gradient: {real: real(grad), imag: imag(grad)}

- op: polar(Tensor abs, Tensor angle) -> Tensor
  doc: Complex numbers from their lengths and angles.
  composite: polar
  autocast: float32
  variants: [function, out]

- op: real(Tensor input) -> Tensor
  doc: A view of the real parts.
  composite: real
  complex: same
  variants: [function]

- op: imag(Tensor input) -> Tensor
  doc: A view of the imaginary parts.
  composite: imag
  complex: same
  variants: [function]

- op: conj(Tensor input) -> Tensor
  doc: The complex conjugates, as a new tensor. A real tensor is its own conjugate.
  composite: conj
  complex: same
  variants: [function, method]

- op: conj_physical(Tensor input) -> Tensor
  doc: The same as `conj`, which is never put off here.
  composite: conj
  complex: same
  variants: [function, method, inplace, out]

- op: isreal(Tensor input) -> Tensor
  doc: Whether each element has no imaginary part.
  composite: isreal
  complex: same
  variants: [function, method]

- op: angle(Tensor input) -> Tensor
  doc: The angle of each element from the positive real axis, in radians.
  composite: angle
  complex: same
  variants: [function, method, out]
