# The functions of probability: the normal distribution, entropy, and the gamma function's relatives.

- op: special_ndtr(Tensor input) -> Tensor
  doc: The chance that a standard normal variable is below each element.
  pointwise: 0.5 * erfc(input * -0.7071067811865476)
  dtypes: integers_become_float
  variants: [out]
  gradient: {input: grad * 0.3989422804014327 * exp(-0.5 * input * input)}

# Far to the left the chance underflows. There it is the density times `mills`, an asymptotic series.
# To the right, `lost` restores what rounding took from `1 - tail`.
- op: special_log_ndtr(Tensor input) -> Tensor
  doc: The logarithm of `ndtr`, which is accurate in both tails.
  let:
    far: minimum(input, -12)
    r: 1 / (far * far)
    late: 1 - 13 * r * (1 - 15 * r * (1 - 17 * r * (1 - 19 * r * (1 - 21 * r))))
    early: 1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r * (1 - 9 * r * (1 - 11 * r * late)))))
    mills: -early / far
    tail: 0.5 * erfc(abs(input) * 0.7071067811865476)
    chance: 0.3989422804014327 * mills if input < -12 else tail if input < 0 else 1 - tail
    lost: 1 - chance - tail
  pointwise: log(chance) + (-0.5 * far * far if input < -12 else 0 if input < 0 else lost / chance)
  dtypes: integers_become_float
  variants: [out]
  gradient:
    input: grad * (1 / mills if input < -12 else 0.3989422804014327 * exp(-0.5 * input * input - result))

- op: special_ndtri(Tensor input) -> Tensor
  doc: The inverse of `ndtr`.
  shape: real_function
  kernel: ndtri
  widen_half: true
  variants: [out]
  gradient:
    input: grad * exp(result * result * 0.5) * 2.5066282746310002

- op: special_erfcx(Tensor input) -> Tensor
  doc: The same as `erfc`, times `exp(input * input)`, which does not underflow.
  shape: real_function
  kernel: erfcx
  widen_half: true
  variants: [out]
  gradient:
    input: grad * (input * result * 2 - 1.1283791670955126)

- op: special_entr(Tensor input) -> Tensor
  doc: What each chance adds to an entropy, `-input * log(input)`.
  pointwise: -inf if input < 0 else 0 if input == 0 else -input * log(input)
  dtypes: integers_become_float
  variants: [out]
  gradient: {input: -grad * (1 + log(input))}

- op: special_xlog1py(Tensor input, Tensor other) -> Tensor
  doc: Multiplies by `log1p(other)`, and gives zero where `input` is zero.
  pointwise: 0 if input == 0 and not isnan(other) else input * log1p(other)
  dtypes: integers_become_float
  variants: [out]
  gradient:
    input: 0 if input == 0 and other <= -1 else grad * log1p(other)
    other: grad * input / (1 + other)
  node: SpecialXlog1PyBackward0

- op: special_xlog1py.number_first(Number input, Tensor other) -> Tensor
  doc: Multiplies by `log1p(other)`, and gives zero where `input` is zero.
  pointwise: 0 if input == 0 and not isnan(other) else input * log1p(other)
  dtypes: integers_become_float
  variants: [out]
  gradient:
    other: grad * input / (1 + other)
  node: SpecialXlog1PyBackward1

- op: special_xlog1py.number(Tensor input, Number other) -> Tensor
  doc: Multiplies by `log1p(other)`, and gives zero where `input` is zero.
  pointwise: 0 if input == 0 and not isnan(other) else input * log1p(other)
  dtypes: integers_become_float
  variants: [out]
  gradient:
    input: 0 if input == 0 and other <= -1 else grad * log1p(other)
  node: SpecialXlog1PyBackward2

- op: igamma(Tensor input, Tensor other) -> Tensor
  doc: The chance that a gamma variable of shape `input` is below `other`.
  shape: incomplete_gamma
  kernel: igamma
  widen_half: true
  variants: [function, method, inplace, out]
  gradient:
    input: gradient::of_first_argument("igamma")
    other: grad * gradient::gamma_density(input, other)

- op: igammac(Tensor input, Tensor other) -> Tensor
  doc: One minus `igamma`, which is accurate in the tail.
  shape: incomplete_gamma
  kernel: igammac
  widen_half: true
  variants: [function, method, inplace, out]
  gradient:
    input: gradient::of_first_argument("igammac")
    other: -grad * gradient::gamma_density(input, other)

- op: mvlgamma(Tensor input, int p) -> Tensor
  doc: The logarithm of the multivariate gamma function of dimension `p`.
  composite: mvlgamma
  variants: [function, method, inplace, out]

- op: special_zeta(Operand input, Operand other) -> Tensor
  doc: The Hurwitz zeta function, the sum of `(other + k) ** -input` over k = 0, 1, 2, ...
  shape: real_function_of_two
  kernel: zeta
  widen_half: true
  variants: [out]
  gradient:
    input: gradient::of_first_argument("zeta")
    other: gradient::zeta(grad, input, other.tensor())
