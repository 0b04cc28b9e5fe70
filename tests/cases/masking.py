"""The ops that work under a mask."""

from cases.indexing import at, mask
from oracle import ALL, Case, T

CASES = [
    Case("nonzero", T(3, 4, 2, low=-1, high=2), dtypes=ALL, meta=False),
    Case("nonzero", T(values=[0.0, -0.0, float("nan"), 0.1]), meta=False),
    *(Case("Tensor.nonzero", mask(*shape), meta=False) for shape in [(), (0, 2), (70, 31, 33)]),
    Case("nonzero", mask(5, 3), as_tuple=True, meta=False),
    Case("nonzero", T(), as_tuple=True, meta=False),
    Case("argwhere", mask(5, 3), meta=False),
    Case("where", mask(5, 3), meta=False),
    Case("masked_select", T(5, 3), mask(5, 3), dtypes=ALL, meta=False, order=2),
    Case("masked_select", T(5, 1), mask(2, 1, 4), meta=False, terms=8),
    Case("masked_select", T(0, 3), mask(3), meta=False),
    Case("masked_select", T(3), T(3, dtype="uint8"), raises=RuntimeError),
    Case(lambda torch, x: x[x > 0], T(5, 3), name="positive", meta=False),
    Case("masked_scatter", T(5, 3), mask(3), T(4, 4), dtypes=ALL, order=2),
    Case("masked_scatter", T(3), mask(5, 3), T(15), terms=5),
    Case("Tensor.masked_scatter_", T(300, 257), mask(300, 257), T(300, 200)),
    Case("Tensor.masked_scatter_", T(3), mask(2, 3), T(6), raises=RuntimeError),
    Case("Tensor.masked_scatter_", T(2), at(True, True, dtype="bool"), T(1), raises=RuntimeError),
]
