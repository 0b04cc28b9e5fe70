"""Variances, norms and distances."""

from math import inf, nan

from oracle import FLOATS, Case, T

ORDERS = [2, 1, 0, 3, 1.5, 0.5, -1, inf, -inf]

CASES = [
    *(
        case
        for name in ("var", "std", "var_mean", "std_mean")
        for case in [
            Case(name, T(5, 37), dtypes=FLOATS),
            Case(name, T(5, 37), False),
            Case(name, T(5, 37), 0, order=2),
            Case(name, T(3, 4, 5), (0, 2), False, True),
            Case(name, T(5, 7), dim=-1, unbiased=False),
            Case(name, T(5, 7), 1, correction=2.5, keepdim=True),
            Case(name, T(3, 1), 1),
            Case(name, T(0, 3), 1),
            Case(name, T(values=[[0.1, 0.1, 0.1], [1, 2, nan]]), 1),
            Case(name, T(3, dtype="int64"), raises=RuntimeError),
        ]
    ),
    Case("norm", T(5, 37), dtypes=FLOATS),
    *(Case("norm", T(5, 19), p, dim, order=2) for p in ORDERS for dim in (None, 0, 1)),
    *(Case("norm", T(values=[[0, 0, 0], [2, -2, 0], [1, 2, 3]]), p, 1, True) for p in ORDERS),
    Case("norm", T(3, 4, 5), "fro", (0, 2), True),
    Case("Tensor.norm", T(3, 4), p=None),
    Case("norm", T(0, 3), 2, 0),
    Case(lambda torch, x: x.norm(dtype=torch.float64), T(7), name="norm-wider"),
    Case("norm", T(0, 3), inf, 0, raises=RuntimeError),
    Case("norm", T(3, 3), "frob", raises=RuntimeError),
    Case("norm", T(3, dtype="int64"), raises=RuntimeError),
    # These three are composites that end in a norm.
    Case("dist", T(3, 4), T(4), 3, node=False),
    Case("nn.functional.pairwise_distance", T(3, 9), T(3, 9), node=False),
    Case("nn.functional.pairwise_distance", T(3, 9), T(9), 1, keepdim=True, node=False),
    Case("nn.functional.cosine_similarity", T(3, 9), T(3, 9)),
    Case("nn.functional.cosine_similarity", T(3, 1, 9), T(4, 9), -1, order=2),
    Case("nn.functional.cosine_similarity", T(3, 1), T(3, 9)),
    Case("nn.functional.cosine_similarity", T(6, 2), T(6, 2), eps=1.0),
    Case("nn.functional.normalize", T(3, 9)),
    Case("nn.functional.normalize", T(3, 4, 5), 1, (0, 2), 10.0),
]
CASES += [
    # We make it of other ops, whose nodes it has.
    *(Case("renorm", T(6, 3, 2), p, 0, 2.5, node=False) for p in (1, 2, float("inf"))),
    Case("Tensor.renorm_", T(3, 6), 2, -1, 2, node=False),
    Case("renorm", T(3), 2, 0, 1, raises=RuntimeError),
    Case("renorm", T(3, 2), 0, 0, 1, raises=RuntimeError),
    *(Case("norm_except_dim", T(3, 4, 2), 2, dim, node=False) for dim in (0, 1, -1)),
    Case("norm_except_dim", T(3), 1, node=False),
    Case("frobenius_norm", T(3, 4, 2), (0, 2), node=False),
    Case("var_mean", T(1100, 3), 0, terms=1100),
]
CASES += [Case("norm", T(3, 4), "nuc"), Case("norm", T(2, 3, 4), "nuc", (0, 2))]
