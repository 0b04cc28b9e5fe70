# Bessel functions and their relatives, which SciPy computes one element at a time.

- op: i0(Tensor input) -> Tensor
  doc: The modified Bessel function of the first kind, of order 0.
  shape: real_function
  kernel: i0
  widen_half: true
  variants: [function, method, inplace, out]
  gradient:
    input: grad * special_i1(input)

- op: special_i0e(Tensor input) -> Tensor
  doc: The same as `i0`, times `exp(-abs(input))`.
  shape: real_function
  kernel: i0e
  widen_half: true
  variants: [out]
  gradient:
    input: grad * (special_i1e(input) - sign(input) * result)
  node: SpecialI0EBackward0

- op: special_i1(Tensor input) -> Tensor
  doc: The modified Bessel function of the first kind, of order 1.
  shape: real_function
  kernel: i1
  widen_half: true
  variants: [out]
  gradient:
    input: grad * (i0(input) - gradient::bessel_ratio(result, input))

- op: special_i1e(Tensor input) -> Tensor
  doc: The same as `i1`, times `exp(-abs(input))`.
  shape: real_function
  kernel: i1e
  widen_half: true
  variants: [out]
  gradient:
    input: grad * (special_i0e(input) - gradient::bessel_ratio(result, input) - sign(input) * result)
  node: SpecialI1EBackward0

- op: special_modified_bessel_i0(Tensor input) -> Tensor
  doc: The same as `i0`, with no gradient.
  shape: real_function
  kernel: i0
  widen_half: true
  variants: [out]
  gradient: none

- op: special_modified_bessel_i1(Tensor input) -> Tensor
  doc: The same as `i1`, with no gradient.
  shape: real_function
  kernel: i1
  widen_half: true
  variants: [out]
  gradient: none

- op: special_modified_bessel_k0(Tensor input) -> Tensor
  doc: The modified Bessel function of the second kind, of order 0.
  shape: real_function
  kernel: modified_bessel_k0
  widen_half: true
  variants: [out]
  gradient: none

- op: special_modified_bessel_k1(Tensor input) -> Tensor
  doc: The modified Bessel function of the second kind, of order 1.
  shape: real_function
  kernel: modified_bessel_k1
  widen_half: true
  variants: [out]
  gradient: none

- op: special_scaled_modified_bessel_k0(Tensor x) -> Tensor
  doc: The same as `modified_bessel_k0`, times `exp(x)`.
  shape: real_function
  kernel: scaled_modified_bessel_k0
  widen_half: true
  variants: [out]
  gradient: none

- op: special_scaled_modified_bessel_k1(Tensor x) -> Tensor
  doc: The same as `modified_bessel_k1`, times `exp(x)`.
  shape: real_function
  kernel: scaled_modified_bessel_k1
  widen_half: true
  variants: [out]
  gradient: none

- op: special_bessel_j0(Tensor input) -> Tensor
  doc: The Bessel function of the first kind, of order 0.
  shape: real_function
  kernel: bessel_j0
  widen_half: true
  variants: [out]
  gradient: none

- op: special_bessel_j1(Tensor input) -> Tensor
  doc: The Bessel function of the first kind, of order 1.
  shape: real_function
  kernel: bessel_j1
  widen_half: true
  variants: [out]
  gradient: none

- op: special_bessel_y0(Tensor input) -> Tensor
  doc: The Bessel function of the second kind, of order 0.
  shape: real_function
  kernel: bessel_y0
  widen_half: true
  variants: [out]
  gradient: none

- op: special_bessel_y1(Tensor input) -> Tensor
  doc: The Bessel function of the second kind, of order 1.
  shape: real_function
  kernel: bessel_y1
  widen_half: true
  variants: [out]
  gradient: none

- op: special_airy_ai(Tensor x) -> Tensor
  doc: The Airy function that decays for positive `x`.
  shape: real_function
  kernel: airy_ai
  widen_half: true
  variants: [out]
  gradient: none

- op: special_spherical_bessel_j0(Tensor x) -> Tensor
  doc: The spherical Bessel function of the first kind, of order 0.
  pointwise: 1 if x == 0 else 0 if abs(x) == inf else sin(x) / x
  dtypes: integers_become_float
  variants: [out]
  gradient: none
