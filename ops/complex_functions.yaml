# The few kernels that compute with complex numbers. See Note [Complex numbers are pairs].
# The gradient of an analytic function is `grad` times the conjugate of its derivative.

- op: _complex_function(Tensor input, int function) -> Tensor
  doc: An elementary function of each complex element, named by a `ComplexFunction`.
  shape: complex_function
  kernel: complex_function
  complex: same
  gradient: {input: "mul(grad, conj(gradient::complex_derivative(input, result, function)))"}

- op: _complex_mul(Tensor input, Tensor other) -> Tensor
  doc: The products of two complex tensors of one dtype.
  shape: complex_pair
  kernel: complex_mul
  complex: same
  node: MulBackward0
  gradient: {input: "mul(grad, conj(other))", other: "mul(grad, conj(input))"}

- op: _complex_div(Tensor input, Tensor other) -> Tensor
  doc: The quotients of two complex tensors of one dtype.
  shape: complex_pair
  kernel: complex_div
  complex: same
  node: DivBackward0
  gradient:
    input: div(grad, conj(other))
    other: mul(neg(grad), conj(div(div(input, other), other)))

- op: _complex_pow(Tensor input, Tensor exponent) -> Tensor
  doc: The principal powers of two complex tensors of one dtype.
  shape: complex_pair
  kernel: complex_pow
  complex: same
  node: PowBackward1
  gradient:
    input: where(eq(exponent, 0), 0, mul(grad, conj(mul(exponent, pow(input, sub(exponent, 1))))))
    exponent: mul(grad, conj(mul(result, log(where(eq(input, 0), 1, input)))))
