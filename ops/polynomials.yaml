# Orthogonal polynomials of degree `n`. The degree is truncated, and a negative one gives zero.

- op: special_chebyshev_polynomial_t(Operand x, Operand n) -> Tensor
  doc: The Chebyshev polynomial of the first kind.
  shape: real_function_of_two
  kernel: chebyshev_t
  widen_half: true
  variants: [out]
  gradient: none

- op: special_chebyshev_polynomial_u(Operand x, Operand n) -> Tensor
  doc: The Chebyshev polynomial of the second kind.
  shape: real_function_of_two
  kernel: chebyshev_u
  widen_half: true
  variants: [out]
  gradient: none

- op: special_chebyshev_polynomial_v(Operand x, Operand n) -> Tensor
  doc: The Chebyshev polynomial of the third kind.
  shape: real_function_of_two
  kernel: chebyshev_v
  widen_half: true
  variants: [out]
  gradient: none

- op: special_chebyshev_polynomial_w(Operand x, Operand n) -> Tensor
  doc: The Chebyshev polynomial of the fourth kind.
  shape: real_function_of_two
  kernel: chebyshev_w
  widen_half: true
  variants: [out]
  gradient: none

- op: special_shifted_chebyshev_polynomial_t(Operand x, Operand n) -> Tensor
  doc: The same as `chebyshev_polynomial_t`, at `2 * x - 1`.
  shape: real_function_of_two
  kernel: shifted_chebyshev_t
  widen_half: true
  variants: [out]
  gradient: none

- op: special_shifted_chebyshev_polynomial_u(Operand x, Operand n) -> Tensor
  doc: The same as `chebyshev_polynomial_u`, at `2 * x - 1`.
  shape: real_function_of_two
  kernel: shifted_chebyshev_u
  widen_half: true
  variants: [out]
  gradient: none

- op: special_shifted_chebyshev_polynomial_v(Operand x, Operand n) -> Tensor
  doc: The same as `chebyshev_polynomial_v`, at `2 * x - 1`.
  shape: real_function_of_two
  kernel: shifted_chebyshev_v
  widen_half: true
  variants: [out]
  gradient: none

- op: special_shifted_chebyshev_polynomial_w(Operand x, Operand n) -> Tensor
  doc: The same as `chebyshev_polynomial_w`, at `2 * x - 1`.
  shape: real_function_of_two
  kernel: shifted_chebyshev_w
  widen_half: true
  variants: [out]
  gradient: none

- op: special_hermite_polynomial_h(Operand x, Operand n) -> Tensor
  doc: The physicists' Hermite polynomial.
  shape: real_function_of_two
  kernel: hermite_h
  widen_half: true
  variants: [out]
  gradient: none

- op: special_hermite_polynomial_he(Operand x, Operand n) -> Tensor
  doc: The probabilists' Hermite polynomial.
  shape: real_function_of_two
  kernel: hermite_he
  widen_half: true
  variants: [out]
  gradient: none

- op: special_laguerre_polynomial_l(Operand x, Operand n) -> Tensor
  doc: The Laguerre polynomial.
  shape: real_function_of_two
  kernel: laguerre_l
  widen_half: true
  variants: [out]
  gradient: none

- op: special_legendre_polynomial_p(Operand x, Operand n) -> Tensor
  doc: The Legendre polynomial.
  shape: real_function_of_two
  kernel: legendre_p
  widen_half: true
  variants: [out]
  gradient: none
