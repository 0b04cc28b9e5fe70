"""Quantiles."""

from functools import partial
from math import nan

from oracle import Case, T

# PyTorch's last step is another view than ours.
Quantile = partial(Case, node=False)
HOLES = T(values=[[3, nan, 1, 2], [4, 8, 6, 5], [nan, nan, nan, nan]])
SOME = T(values=[0, 0.3, 0.5, 1], grad=False)

CASES = [
    case
    for name in ("quantile", "nanquantile")
    for case in [
        Quantile(name, T(3, 7), 0.4, order=2),
        Quantile(name, T(3, 7), 0.4, keepdim=True),
        Quantile(name, T(3, 7, 2), T(4, low=0, high=1), 1, True, meta=False),
        Quantile(name, T(), 0.4, 0),
        Quantile(name, HOLES, SOME, -1, order=0),
        *(
            Quantile(f"Tensor.{name}", T(6, 3), SOME, 0, interpolation=how)
            for how in ("lower", "higher", "midpoint", "nearest")
        ),
        Case(name, T(3), 1.5, raises=RuntimeError),
        Case(name, T(3), T(values=[-0.1]), raises=RuntimeError),
        Case(name, T(0), 0.5, raises=RuntimeError),
        Case(name, T(3), 0.5, dtypes="int64", raises=RuntimeError),
        Case(name, T(3), 0.5, interpolation="cubic", raises=RuntimeError),
    ]
]
