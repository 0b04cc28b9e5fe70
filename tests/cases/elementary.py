"""Cases for ops/elementary.yaml."""

import functools

import oracle
from oracle import ALL, FLOATS, NUMBERS, T

Case = functools.partial(oracle.Case, order=2)

X, ROW = T(3, 37), T(37)
POSITIVE, UNIT = T(3, 37, low=1.25, high=6), T(3, 37, low=-0.9, high=0.9)
EVERYWHERE = ["exp", "exp2", "expm1", "sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh"]
ABOVE_ONE = ["sqrt", "rsqrt", "log", "log2", "log10", "log1p", "acosh"]

CASES = [
    *(Case(name, X, dtypes=ALL) for name in [*EVERYWHERE, "deg2rad", "rad2deg"]),
    *(Case(name, POSITIVE, dtypes=NUMBERS) for name in ABOVE_ONE),
    *(Case(name, UNIT, dtypes=FLOATS) for name in ["tan", "asin", "acos", "atanh"]),
    Case("Tensor.exp_", X),
    Case("Tensor.log_", POSITIVE),
    Case("arctan", T(0, 2)),
    Case("pow", POSITIVE, X, dtypes=NUMBERS),
    Case("pow", POSITIVE, ROW),
    *(Case("pow", X, exponent, dtypes=NUMBERS) for exponent in [0, 1, 2, 3, 5]),
    *(Case("Tensor.__pow__", POSITIVE, exponent) for exponent in [0.5, -0.5, -1, -2, 1.7]),
    Case("pow", 2.5, X, dtypes=NUMBERS),
    Case("Tensor.__ipow__", X, 2),
    Case("pow", T(3, dtype="int64"), -1, raises=RuntimeError),
    Case("square", X, dtypes=ALL),
    Case("Tensor.square_", X),
    Case("float_power", POSITIVE, ROW, dtypes=["float32", "int64"]),
    Case("float_power", POSITIVE, 2),
    Case("float_power", 2, X),
    Case("ldexp", X, ROW),
    Case("atan2", X, ROW, dtypes=ALL),
    Case("hypot", X, ROW, dtypes=FLOATS),
]
