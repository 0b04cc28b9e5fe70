"""Cases for ops/probability.yaml."""

import functools
from math import inf, nan

import oracle
from oracle import ALL, WIDE, T

Case = functools.partial(oracle.Case, order=2)

X, CHANCES = T(3, 37, low=-4, high=4), T(3, 37, low=0.01, high=0.99)
POSITIVE, ROW = T(3, 37, low=0.2, high=6), T(37, low=1.5, high=6, grad=False)
EDGES = [-inf, -2, -1, 0, 0.5, 1, 2, inf, nan]
FINITE = [-3, -1.5, -1, 0, 0.5, 1, 2, 3]


def grid(name, values, **options):
    return Case(name, T(values=[[value] for value in values]), T(values=values), **options)


def slope_in_first(torch, name, x, y):
    getattr(torch.special, name)(x.requires_grad_(), y).sum().backward()


CASES = [
    Case("special.ndtr", X, node=False),  # PyTorch's is a composite
    Case("special.log_ndtr", X),
    Case("special.log_ndtr", T(37, low=-15, high=-9), dtypes="float64", terms=10**4),
    Case("special.ndtri", CHANCES),
    Case("special.erfcx", T(3, 37)),
    Case("special.entr", POSITIVE),
    *(
        Case(f"special.{name}", x, dtypes=dtypes, order=0)
        for name in ["ndtr", "log_ndtr", "ndtri", "erfcx", "entr"]
        for x, dtypes in [(T(values=EDGES), WIDE), (T(9), ["int64", "bool"])]
    ),
    Case("special.xlog1py", X, POSITIVE),
    Case("special.xlog1py", X, ROW, dtypes=ALL, order=0),
    Case("special.xlog1py", 2, POSITIVE),
    Case("special.xlog1py", X, 2.5),
    grid("special.xlog1py", EDGES, order=0),
    *(Case(name, ROW, POSITIVE) for name in ["igamma", "igammac", "special.gammainc"]),
    *(grid(name, [-1, 0, 0.5, 2, inf], order=0) for name in ["igamma", "igammac"]),
    Case("Tensor.igamma_", POSITIVE, ROW, dtypes=["float32", "bfloat16"], order=0),
    Case("igamma", ROW, ROW, dtypes="int64", raises=NotImplementedError),
    *(
        Case("mvlgamma", T(3, 7, low=3, high=9), p, node=False, strides=False, order=1)
        for p in [1, 4]
    ),
    Case("special.multigammaln", T(7, low=3), 2, dtypes="int64"),
    Case("mvlgamma", POSITIVE, 0, raises=RuntimeError),
    Case("mvlgamma", POSITIVE, 1, dtypes="bool", raises=RuntimeError),
    Case("special.zeta", ROW, POSITIVE, dtypes=[*WIDE, "int64"]),
    Case("special.zeta", 3, POSITIVE, node=False),  # one node serves every overload
    Case("special.zeta", ROW, 2.5),
    grid("special.zeta", FINITE, order=0),
    *(
        Case(slope_in_first, name, ROW, ROW, raises=NotImplementedError)
        for name in ["zeta", "gammainc", "gammaincc"]
    ),
]
