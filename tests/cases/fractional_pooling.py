"""Fractional max pooling. Both frameworks draw the same samples from the same seed."""

from math import inf, nan

from oracle import FLOATS, Case, T

POOL, POOL_3D = "nn.functional.fractional_max_pool2d", "nn.functional.fractional_max_pool3d"
SAMPLES = T(2, 3, 2, low=0, high=0.99, grad=False)

CASES = [
    Case(POOL, T(2, 3, 11, 14), (2, 3), (6, 5), return_indices=True, order=2, terms=4),
    Case(POOL, T(3, 11, 14), 3, output_ratio=(0.7, 0.4), terms=9),
    Case(POOL, T(2, 3, 9, 20), 2, (1, 7), _random_samples=SAMPLES, dtypes=FLOATS),
    Case(POOL, T(values=[[[1, nan, 3, -inf, -inf]] * 2]), 2, (1, 4), return_indices=True),
    Case(POOL, T(0, 3, 5, 5), 2, 2),
    Case(POOL_3D, T(2, 2, 8, 9, 12), (2, 3, 2), (5, 4, 7), return_indices=True, terms=8),
    Case(POOL_3D, T(2, 8, 9, 12), 2, output_ratio=0.5),
    Case(POOL, T(2, 4, 4), 2, raises=ValueError),
    Case(POOL, T(2, 4, 4), 2, 4, raises=RuntimeError),
    Case(POOL, T(2, 4, 4), 2, 2, _random_samples=SAMPLES, raises=RuntimeError),
]
