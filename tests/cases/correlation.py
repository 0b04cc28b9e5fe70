"""Covariance and correlation matrices."""

from oracle import Case, T

COUNTS, WEIGHTS = T(6, dtype="int64", low=1, high=4), T(6, low=0.5, high=2)

CASES = [
    Case("cov", T(3, 6), dtypes=("float32", "float64", "int64"), order=2),
    Case("cov", T(6), correction=0),
    Case("cov", T(3, 6), fweights=COUNTS),
    Case("Tensor.cov", T(3, 6), aweights=WEIGHTS),
    Case("cov", T(3, 6), correction=2, fweights=COUNTS, aweights=WEIGHTS),
    Case("cov", T(2, 2, 2), raises=RuntimeError),
    Case("cov", T(3, 5), fweights=COUNTS, raises=RuntimeError),
    Case("cov", T(3, 6), fweights=WEIGHTS, raises=RuntimeError),
    Case("cov", T(3, 2), aweights=T(values=[1, -2]), raises=RuntimeError),
    Case("cov", T(3, 2), aweights=T(values=[0, 0]), raises=RuntimeError),
    Case("corrcoef", T(4, 9), dtypes=("float32", "float64", "int32"), terms=9),
    Case("corrcoef", T(9)),
]
