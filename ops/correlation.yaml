# How variables move together. Each row is a variable, and each column an observation.

- op: cov(Tensor input, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor
  doc: The covariance matrix. `fweights` repeats observations, and `aweights` says how much each matters.
  composite: cov
  complex: same
  variants: [function, method]

- op: corrcoef(Tensor input) -> Tensor
  doc: The matrix of Pearson's correlation coefficients.
  composite: corrcoef
  complex: same
  variants: [function, method]
