# Quantiles. One that falls between two elements is found by `interpolation`: "linear", "lower",
# "higher", "midpoint" or "nearest".

- op: quantile.tensor(Tensor input, Tensor q, int? dim=None, bool keepdim=False, *,
    str interpolation="linear") -> Tensor
  doc: The value below which the fraction `q` of the elements lie. It is NaN if any element is.
  composite: quantile
  complex: same
  autocast: float32
  variants: [function, method, out]

- op: quantile(Tensor input, float q, int? dim=None, bool keepdim=False, *,
    str interpolation="linear") -> Tensor
  doc: The value below which the fraction `q` of the elements lie. It is NaN if any element is.
  composite: quantile
  complex: same
  autocast: float32
  variants: [function, method, out]

- op: nanquantile.tensor(Tensor input, Tensor q, int? dim=None, bool keepdim=False, *,
    str interpolation="linear") -> Tensor
  doc: The value below which the fraction `q` of the elements lie, among those that are not NaN.
  composite: nanquantile
  complex: same
  autocast: float32
  variants: [function, method, out]

- op: nanquantile(Tensor input, float q, int? dim=None, bool keepdim=False, *,
    str interpolation="linear") -> Tensor
  doc: The value below which the fraction `q` of the elements lie, among those that are not NaN.
  composite: nanquantile
  complex: same
  autocast: float32
  variants: [function, method, out]
