"""Matrices that are built from the elements of other tensors."""

from oracle import ALL, Case, T

CASES = [
    # These two are made of other ops than PyTorch's, whose nodes they have.
    Case("block_diag", T(2, 3), T(2), T(), T(0, 2), T(1, 1, dtype="int32"), dtypes=ALL, node=False),
    *(
        Case("combinations", T(5), r, repeats, dtypes=("float64", "bool"), node=False)
        for r in (0, 1, 3, 6)
        for repeats in (False, True)
    ),
    Case("combinations", T(0), 2, True, order=0),
    Case("combinations", T(3), -1, raises=RuntimeError),
    Case("combinations", T(3, 2), raises=RuntimeError),
    Case("block_diag"),
    Case("block_diag", T(2, 2, 2), raises=RuntimeError),
    Case("cartesian_prod", T(2), T(3), T(2), dtypes=ALL),
    Case("cartesian_prod", T(3)),
    Case("cartesian_prod", T(3), T(), raises=RuntimeError),
    # PyTorch cannot differentiate its own.
    *(Case("vander", T(4), n, dtypes=("float32", "int32"), order=0) for n in (None, 0, 1, 6)),
    Case("vander", T(4), 3, True, order=0),
    Case("vander", T(4), -1, raises=RuntimeError),
]
