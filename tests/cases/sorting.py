"""Ordering. PyTorch leaves the positions of ties open for kthvalue."""

from math import inf, nan

from oracle import ALL, FLOATS, NUMBERS, Case, T

SPECIAL = [[1, nan, -0.0, 0, nan, -inf], [inf, 2, 2, -1, 2, -1], [nan] * 6]


def top_among_nans(torch, x, largest):
    x[0, 300:303] = x[1, :897] = float("nan")
    return x.topk(5, largest=largest)


CASES = [
    *(
        Case("sort", T(*shape), stable=True, dim=dim, descending=descending, dtypes=ALL)
        for shape, dim in [((3, 9), 1), ((300, 2), 0)]
        for descending in (False, True)
    ),
    *(  # Integers that lie within 2**31 of each other take a shorter way.
        Case(
            "sort",
            T(values=[low + span * (i * 37 % 101) // 100 for i in range(1100)]),
            stable=True,
            descending=descending,
            dtypes="int64",
            name=f"sort from {low} over {span}",
        )
        for low, span in [(-50, 100), (2**40, 2**31 - 1), (-9, 2**31), (-(2**63), 2**64 - 1)]
        for descending in (False, True)
    ),
    Case("sort", T(70_001), stable=True, dtypes=("int64", "float32", "float64"), order=0),
    Case("sort", T(1100, 2), dim=0, stable=True, dtypes=("int32", "int64")),
    Case("sort", T(3, 4, 5), 1, True),
    Case("sort", T()),
    Case("sort", T(0, 3)),
    Case("sort", T(values=SPECIAL), stable=True),
    Case("sort", T(values=SPECIAL), stable=True, descending=True),
    Case("sort", T(3), 1, raises=IndexError),
    Case("argsort", T(3, 9), 0, True),
    Case("argsort", T(3, 9), stable=True, dtypes=ALL),
    Case("msort", T(4, 3)),
    *(
        Case("topk", T(length, 3), k, 0, largest)
        for length, k in [(9, 0), (9, 4), (9, 9), (200, 3), (200, 90)]
        for largest in (False, True)
    ),
    Case(lambda torch, x: x.topk(3).values, T(4, 9), dtypes=NUMBERS, name="topk-values"),
    *(
        Case("topk", T(3, length, dtype="int32", low=0, high=kinds), k, -1, largest, dtypes="int32")
        for length, kinds in ((5, 2), (24, 6), (640, 300), (3000, 9))
        for k in (1, 4, length // 64 + 1, length // 64, length)
        for largest in (True, False)
    ),
    *(
        Case(
            lambda torch, x, k: x.relu().topk(k, sorted=False).indices,
            T(5, 70, high=0.1),
            k,
            dtypes=FLOATS,
            name="topk-among-zeros",
        )
        for k in (12, 40)
    ),
    Case("topk", T(values=[nan, 1, nan, -0.0, 0, nan, 1, 0]), 6),
    Case("topk", T(), 1),
    Case("topk", T(values=[1, nan, inf, 2]), 3),
    Case("topk", T(3), 4, raises=RuntimeError),
    Case("kthvalue", T(3, 40), 7),
    Case("kthvalue", T(5, 3), 5, 0, True),
    Case("kthvalue", T(3), 0, raises=RuntimeError),
    Case("kthvalue", T(0), 1, raises=IndexError),
    *(
        case
        for name in ("median", "nanmedian")
        for case in [
            Case(name, T(4, 9), dtypes=NUMBERS),
            Case(name, T(4, 10), 1, dtypes=NUMBERS),
            Case(name, T(3, 5, 2), 1, True),
            Case(name, T(0)),
            Case(name, T(values=SPECIAL[:2]), 1),
            Case(name, T(values=SPECIAL[2])),
            Case(name, T(values=SPECIAL)),
            Case(name, T(0), 0, raises=IndexError),
        ]
    ),
]
CASES += [
    # In a longer line, the position that PyTorch gives is any of the value's.
    Case("mode", T(4, 9, low=0, high=3), dtypes=("int64", "uint8", "bool")),
    Case("Tensor.mode", T(5, 3), 0, True),
    Case(lambda torch, x: x.mode(1).values, T(3, 500), dtypes="int32", name="long_mode"),
    Case("mode", T()),
    Case("mode", T(0), raises=IndexError),
    Case("kthvalue", T(3, 700), 123),
    *(Case("topk", T(2, 3000), k, -1, largest) for k in (1, 70, 600) for largest in (True, False)),
    *(Case("topk", T(2, 3000, low=0, high=40), k, dtypes="int32") for k in (5, 80, 600)),
    *(Case(top_among_nans, T(2, 900), largest, order=0) for largest in (True, False)),
    Case(lambda torch, x: x.sort().values.median(), T(2000), name="median_of_sorted"),
]
