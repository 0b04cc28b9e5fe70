"""Ops that give the coordinates of elements."""

from oracle import ALL, Case, Named, T

CASES = [
    *(
        Case(name, rows, columns, offset, dtypes="int64")
        for name in ("tril_indices", "triu_indices")
        for rows, columns in [(4, 6), (6, 3), (0, 3), (3, 0)]
        for offset in (-9, -2, 0, 1, 9)
    ),
    Case("tril_indices", 3, 3, dtype=Named("int32")),
    Case("triu_indices", -1, 3, raises=RuntimeError),
    # Our coordinates are tensors of their own, where PyTorch's are columns of one.
    Case("unravel_index", T(3, 4, high=60), (3, 4, 5), dtypes=("int64", "int32"), strides=False),
    Case("unravel_index", T(), 7, dtypes="int64"),
    Case("unravel_index", T(3), (2, 2), raises=TypeError),
    Case("unravel_index", T(3), (2, -2), dtypes="int64", raises=ValueError),
    Case("nonzero_static", T(3, 4), size=5, dtypes=ALL),
    Case("Tensor.nonzero_static", T(2, 3, dtype="bool"), size=8, fill_value=7),
    Case("nonzero_static", T(), size=2),
    Case("nonzero_static", T(3), size=-1, raises=RuntimeError),
]
