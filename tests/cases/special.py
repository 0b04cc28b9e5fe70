"""Cases for ops/special.yaml."""

import functools

import oracle
from cases.complex import on_complex
from oracle import ALL, FLOATS, NUMBERS, T

Case = functools.partial(oracle.Case, order=2)

X, ROW = T(3, 37), T(37)
POSITIVE, CHANCES = T(3, 37, low=1, high=6), T(3, 37, low=0.05, high=0.95)
BETWEEN_POLES = T(37, low=-2.8, high=-2.2)

CASES = [
    *(Case(name, X, dtypes=ALL) for name in ["erf", "erfc"]),
    Case("erfinv", T(3, 37, low=-0.95, high=0.95), dtypes=FLOATS),
    Case("lgamma", POSITIVE, dtypes=NUMBERS, order=1),
    Case("lgamma", BETWEEN_POLES, dtypes=["float64"], order=1),
    # PyTorch's trigamma has only nine digits, so test_vector_math.py checks ours in float64.
    Case("digamma", POSITIVE, dtypes=[name for name in NUMBERS if name != "float64"]),
    *(Case("polygamma", order, POSITIVE, dtypes=["float32"]) for order in [0, 1]),
    Case("polygamma", 3, POSITIVE),
    Case("polygamma", 2, BETWEEN_POLES, dtypes=["float64"]),
    Case("polygamma", -1, POSITIVE, raises=RuntimeError),
    Case("Tensor.polygamma_", POSITIVE, 3),
    Case("sinc", POSITIVE),
    *(on_complex(text) for text in ["a.sinc()", "(a * 0).sinc().detach()", "a.logaddexp(b)"]),
    Case("logit", CHANCES),
    Case("logit", CHANCES, 0.25),
    Case("logit", T(values=[-1, 0, 0.5, 1, float("nan")]), 0.25, order=1),
    Case("digamma", T(values=[-2.5, -1, -0.0, 0, 1e-30, 0.5, 1e30, float("inf")]), order=0),
    Case("xlogy", ROW, POSITIVE, dtypes=NUMBERS),
    Case("xlogy", 2, POSITIVE),
    Case("xlogy", X, 2.5),
    *(Case(name, X, ROW, dtypes=FLOATS) for name in ["logaddexp", "logaddexp2"]),
]
