"""Sums, products, counts and truth."""

from math import inf, nan

from oracle import ALL, FLOATS, Case, T

SHAPES_AND_DIMS = [
    ((), 0),
    ((37,), -1),
    ((5, 37), 0),
    ((5, 37), 1),
    ((0, 3), 0),
    ((0, 3), 1),
    ((3, 1, 4), 1),
    ((3, 4, 5), (0, 2)),
    ((2, 3, 4, 5), (3, 1)),
    ((3, 4), ()),
    ((3, 4), None),
]


CASES = [
    Case("sum", T(5, 37), dtypes=ALL, terms=185),
    Case("sum", T(0, 3)),
    Case("sum", T(5, 7), 0, dtypes=ALL),
    Case("mean", T(5, 37), dtypes=FLOATS),
    Case("mean", T(0, 3)),
    Case("mean", T(5, 7), 1, dtypes=FLOATS),
    *(
        Case(name, T(*shape), dim, keepdim, terms=60)
        for name in ("sum", "mean")
        for shape, dim in SHAPES_AND_DIMS
        for keepdim in (False, True)
    ),
    Case(lambda torch, x: x.sum(1, dtype=torch.float64), T(3, 5), dtypes=ALL, name="sum-wider"),
    Case(lambda torch, x: x.detach().sum(dtype=torch.int8), T(9, low=0, high=99), name="sum-int8"),
    Case(lambda torch, x: x.mean(dtype=torch.float32), T(9, dtype="int64"), name="mean-of-int"),
    Case(lambda torch, x: x.expand(3, 4, 5).sum((0, 2)), T(4, 1), name="sum-expanded"),
    # Lines that are cut into pieces, or pass through the buffer, or take several passes.
    *(
        Case(name, T(*shape), dim, dtypes=("float32", "int32", "float64"), terms=10_000, order=0)
        for name in ("sum", "amax", "logsumexp", "count_nonzero")
        for shape, dim in [((2, 9001), 1), ((259, 1030), 0), ((5, 3, 130, 7), (0, 2, 3))]
    ),
    Case("sum", T(3, 4), 2, raises=IndexError),
    Case("sum", T(3, 4), (0, -2), raises=RuntimeError),
    Case("mean", T(3, dtype="int64"), raises=RuntimeError),
    *(Case("Tensor.sum_to_size", T(3, 4), size) for size in [(), (4,), (3, 1), (3, 4)]),
    Case("Tensor.sum_to_size", T(3, 4), (2, 4), raises=RuntimeError),
    Case("nansum", T(3, 5), dtypes=ALL),
    Case("nansum", T(values=[[1, nan, 2], [nan, nan, nan]]), 1),
    Case("nanmean", T(values=[[1, nan, 2], [nan, 4, nan]]), 1, True),
    Case("nanmean", T(3, dtype="int64"), raises=RuntimeError),
    Case("prod", T(2, 3), dtypes=ALL),
    Case("prod", T()),
    Case("prod", T(0, 3), 0),
    Case("prod", T(3, 4, 2), 1, True, order=2),
    Case("prod", T(2, 70, low=0.9, high=1.1), -1),
    Case("prod", T(values=[[2, 0, 3], [0, 0, 4], [1, 2, 3]]), 1, order=2),
    *(Case("logsumexp", T(*shape), dim) for shape, dim in SHAPES_AND_DIMS[:-2]),
    Case("logsumexp", T(5, 7), 0, True, dtypes=ALL, order=2),
    Case("logsumexp", T(values=[[1000, 999], [-inf, -inf], [inf, 1], [nan, 1], [-inf, 2]]), 1),
    *(
        case
        for name in ("any", "all")
        for case in [
            Case(name, T(4, 3, low=0, high=2), dtypes=ALL),
            Case(name, T(40, 3, low=0, high=2), 1, dtypes=ALL),
            *(Case(name, T(*shape, dtype="bool"), dim, True) for shape, dim in SHAPES_AND_DIMS),
            Case(name, T(values=[[nan, 0.1], [0, -0.0], [0, nan]]), 1),
        ]
    ),
    Case("count_nonzero", T(4, 9, low=0, high=2), dtypes=ALL),
    Case("count_nonzero", T(4, 9, 2, dtype="bool"), (0, 2)),
    Case("trace", T(4, 6), node=False),  # a composite: the sum of a diagonal
    Case("trace", T(3, 3, dtype="int32")),
    Case("trace", T(3), raises=RuntimeError),
]
CASES += [
    Case("sum", T(1030, 3), 0, terms=1030),
    Case("amax", T(32, 32, 2, 5), (0, 1), dtypes=("float32", "int16")),
    Case("logsumexp", T(1100, 2), 0, terms=1100),
    Case("hash_tensor", T(3, 5), dtypes=("float32", "float16", "int8", "bool")),
    Case("Tensor.hash_tensor", T(3, 5, 2), (0, 2), keepdim=True),
    Case("hash_tensor", T(3), mode=1, raises=RuntimeError),
]
