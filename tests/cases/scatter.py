"""Gather and the scatters."""

from cases.indexing import SUMS, at, below
from oracle import ALL, Case, T

DISTINCT = at([0, 3], [4, 1], [2, 0])
TIES = T(values=[[0, 1], [2, 2], [0, 0], [1, 2]])


def along_rows(torch, operation, x, index, *rest):
    return getattr(torch, operation)(x, 0, index.expand(-1, x.shape[1]), *rest)


CASES = [
    *(Case("gather", T(4, 5, 3), dim, below(3, 3, 4, 2), terms=4, order=2) for dim in (0, 1, -1)),
    Case("gather", T(3, 5), 1, DISTINCT, dtypes=ALL),
    Case("gather", T(200, 31), 1, below(31, 200, 203, dtype="int32"), terms=30),
    Case(along_rows, "gather", T(5, 37), below(5, 9, 1), terms=9),
    Case(along_rows, "scatter_add", T(5, 700), below(5, 90, 1), T(90, 700), terms=90),
    Case("gather", T(200, 31), 0, below(200, 203, 30), terms=9),
    Case("gather", T(), 0, at(0, 0)),
    Case("gather", T(3), 0, below(3)),
    Case("gather", T(3, 4), 0, below(3, 0, 4)),
    Case("gather", T(3), 0, at(-1), raises=RuntimeError),
    Case("gather", T(3, 4), 0, below(3, 2, 5), raises=RuntimeError),
    Case("gather", T(3, 4), 0, at(0), raises=RuntimeError),
    Case("gather", T(3), 0, T(2), raises=RuntimeError),
    Case("take_along_dim", T(3, 4), below(4, 1, 2, low=-4), 1, terms=2),
    Case("take_along_dim", T(1, 4), below(4, 3, 2), dim=-1, terms=6),
    Case("take_along_dim", T(3, 4, layout="contiguous"), T(5, dtype="int64", low=0, high=12)),
    Case("scatter", T(4, 5), 1, DISTINCT, T(3, 2), dtypes=ALL, order=2),
    Case("Tensor.scatter_", T(4, 5), 1, DISTINCT, T(5, 3, grad=False)),
    Case("Tensor.scatter_", T(4, 5), 0, below(4, 6, 5), 1, dtypes=ALL),
    Case("scatter", T(300, 9), 1, below(9, 300, 200), T(300, 200)),
    Case("scatter", T(), 0, below(1), T()),
    Case("scatter", T(3), 0, below(1, 0), 1),
    Case("Tensor.scatter_", T(3), 0, at(0, 3), 1, raises=RuntimeError),
    Case("scatter", T(3), 0, at(0, 1), T(1), raises=RuntimeError),
    Case("scatter", T(3), 0, at(0), T(1, dtype="int64"), raises=RuntimeError),
    # PyTorch has no derivative for these.
    *(
        Case("Tensor.scatter_", T(3, 4), 0, below(3, 3, 4), source, reduce=how, order=0, terms=9)
        for source in (T(3, 4), 2)
        for how in ("add", "multiply")
    ),
    Case("scatter", T(3), 0, at(0), 1, reduce="max", raises=RuntimeError),
    Case("scatter_add", T(3, 4), 0, below(3, 5, 4), T(5, 4), dtypes=SUMS, terms=16, order=2),
    Case("Tensor.scatter_add_", T(3), 0, at(0, 3), T(2), dtypes=SUMS, raises=RuntimeError),
    *(
        Case(
            "scatter_reduce", x, 0, below(3, 4, 2), source, how, include_self=own, terms=5,
            dtypes=("float32", "float64", "int64"),
        )
        for x, source in ((T(4, 2), T(4, 2)), (TIES, TIES))
        for how in ("sum", "prod", "mean", "amax", "amin")
        for own in (True, False)
    ),
    Case("scatter_reduce", T(3), 0, at(0), T(1), "median", raises=RuntimeError),
]  # fmt: skip
SLICES = T(values=[2, 0, 2], dtype="int64")
CASES += [
    Case("index_reduce", T(2, 4, 3), 1, SLICES, T(2, 3, 3), how, include_self=include_self)
    for how in ("prod", "mean", "amax", "amin")
    for include_self in (True, False)
]
CASES += [
    Case("Tensor.index_reduce_", T(3), 0, SLICES, T(3), "mean", dtypes=("float32", "int64")),
    Case("index_reduce", T(2), 0, SLICES, T(3), "prod", raises=IndexError),
    Case("index_reduce", T(3), 0, SLICES, T(3), "sum", raises=RuntimeError),
]
# Large enough for threads to share the writes, by strips and by rows.
CASES += [
    Case(
        "scatter_add", T(9, 700), 0, T(60, 700, dtype="int64", low=0, high=9), T(60, 700), terms=60
    ),
    Case("index_add", T(9, 700), 0, T(60, dtype="int64", low=0, high=9), T(60, 700), terms=60),
]
