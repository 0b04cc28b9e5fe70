"""The ops that group, count or place values."""

from cases.indexing import at, below
from oracle import ALL, NUMBERS, Case, T

NAN, INF = float("nan"), float("inf")
RISING = T(values=[1, 3, 3, 3, 5, 8])
ROWS = T(values=[[1, 3, 3], [0, 2, 7]])


def grouping(name, x, **options):
    """PyTorch has no derivative for these, and their shapes depend on the data."""
    return Case(name, x, return_inverse=True, return_counts=True, order=0, meta=False, **options)


CASES = [
    grouping("unique", T(6, 7), dtypes=ALL),
    grouping("unique", below(2**40, 3000, low=-(2**40))),
    grouping("unique", T(values=[0.0, NAN, -INF, -0.0, -1.5, INF, -1.5])),
    *(
        grouping(name, T(*shape))
        for name in ("unique", "unique_consecutive")
        for shape in [(), (0,)]
    ),
    *(grouping("unique", below(1, 9, 2, 2, low=-1), dim=dim) for dim in (0, -1)),
    grouping("unique_consecutive", below(2, 4, 5)),
    grouping("Tensor.unique_consecutive", below(2, 20, 2), dim=0),
    Case("Tensor.unique", below(4, 9), meta=False),
    Case("unique", below(4, 9), return_counts=True, meta=False),
    Case("unique", T(0, 2), dim=1, raises=RuntimeError),
    Case("bincount", below(5, 20, dtype="uint8"), meta=False),
    Case("bincount", below(5, 20), T(20), 8, dtypes=NUMBERS, order=0, meta=False, terms=20),
    Case("bincount", below(5, 0), minlength=2, meta=False),
    Case("bincount", at(1, -1), raises=RuntimeError),
    Case("bincount", T(2), raises=NotImplementedError),
    Case("searchsorted", RISING, T(4, 5, low=0, high=10), dtypes=NUMBERS),
    Case("searchsorted", RISING, T(values=[3, NAN, -INF, INF]), side="right", out_int32=True),
    Case("searchsorted", ROWS, below(9, 2, 5), right=True),
    Case("searchsorted", T(values=[5, 1, 3]), below(7, 9), sorter=at(1, 2, 0)),
    Case("searchsorted", RISING, 3.5, dtypes=("int64", "float32")),
    Case("searchsorted", T(0), T(2)),
    Case("searchsorted", ROWS, T(3, 2), raises=RuntimeError),
    Case("searchsorted", RISING, T(2), side="left", right=True, raises=RuntimeError),
    Case("searchsorted", T(2), T(2), sorter=at(0, 2), raises=RuntimeError),
    *(
        Case("bucketize", x, RISING, right=right)
        for x in (3, below(9, 20))
        for right in (True, False)
    ),
    Case("bucketize", T(2, 2), ROWS, raises=RuntimeError),
]
CASES += [
    Case("isin", T(4, 9), T(2, 3, layout="contiguous"), dtypes=("int64", "uint8")),
    Case("isin", T(4, 9, dtype="int32"), T(values=[2, 0.5, float("nan"), -3]), invert=True),
    Case("isin", T(values=[float("nan"), float("inf"), 1]), T(values=[float("nan"), 1])),
    Case("isin", T(5), T(0)),
    Case("isin", T(30), 3, dtypes="int16"),
    Case("isin", 3, T(30), dtypes="int64", invert=True),
    Case("isin", T(3), T(3), dtypes="bool", raises=RuntimeError),
    Case("bincount", T(100_000, low=0, high=50), dtypes="int64", meta=False),
]
