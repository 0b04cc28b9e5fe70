# Draws from distributions whose parameters differ from element to element, and the derivatives of
# such a draw in its parameters: see Note [Differentiating a draw].

- op: poisson(Tensor input, Generator? generator=None) -> Tensor
  doc: For each element, a draw from the Poisson distribution with that rate.
  shape: one_draw_each
  kernel: poisson
  random: true
  variants: [function]
  gradient: {input: zeros_like(grad)}

- op: binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor
  doc: For each element, the number of successes in `count` trials of chance `prob`.
  shape: binomial
  kernel: binomial
  random: true
  variants: [function]
  gradient: none

- op: _standard_gamma(Tensor input, Generator? generator=None) -> Tensor
  doc: For each element, a draw from the gamma distribution with that concentration and rate 1.
  shape: one_draw_each
  kernel: standard_gamma
  random: true
  gradient: {input: "grad * _standard_gamma_grad(input, result)"}

- op: _sample_dirichlet(Tensor input, Generator? generator=None) -> Tensor
  doc: For each row of concentrations, a draw from the Dirichlet distribution.
  shape: one_draw_each
  kernel: dirichlet
  random: true
  gradient: {input: "gradient::dirichlet(grad, input, result)"}

- op: _standard_gamma_grad(Tensor input, Tensor output) -> Tensor
  doc: The derivative of a gamma draw `output` in its concentration `input`.
  shape: gamma_slope
  kernel: gamma_slope

- op: _dirichlet_grad(Tensor x, Tensor alpha, Tensor total) -> Tensor
  doc: The derivative in `alpha` of a draw `x` from Beta(alpha, total - alpha), over 1 - x.
  shape: beta_slope
  kernel: beta_slope
