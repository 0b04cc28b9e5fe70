"""Cases for ops/rounding.yaml."""

import functools

import oracle
from oracle import ALL, FLOATS, INTEGERS, NUMBERS, T

Case = functools.partial(oracle.Case, order=2)

X, POSITIVE, NEGATIVE = T(3, 37, low=-20, high=20), T(37, low=1, high=5), T(37, low=-5, high=-1)
SIGNED = ["float32", "float64", "int8", "int64"]

CASES = [
    *(Case(name, T(3, 37), dtypes=NUMBERS) for name in ["floor", "ceil", "trunc", "round"]),
    *(Case("round", X, decimals=decimals) for decimals in [-1, 0, 2]),
    Case("frac", X, dtypes=FLOATS),
    Case("sign", T(3, 37), dtypes=ALL),
    Case("sgn", T(3, 37), dtypes=ALL, order=0),
    Case("copysign", T(3, 37), T(37), dtypes=ALL),
    Case("copysign", X, -1),
    Case("nextafter", X, POSITIVE),
    Case("floor_divide", T(3, 37), POSITIVE, dtypes=NUMBERS, order=0),
    Case("Tensor.__floordiv__", X, NEGATIVE, dtypes=SIGNED, order=0),
    Case("Tensor.__ifloordiv__", X, 3, dtypes=SIGNED, order=0),
    *(Case("div", X, NEGATIVE, rounding_mode=mode, dtypes=SIGNED) for mode in ["floor", "trunc"]),
    *(Case(name, T(3, 37), POSITIVE, dtypes=NUMBERS) for name in ["remainder", "fmod"]),
    *(Case(name, X, NEGATIVE, dtypes=SIGNED) for name in ["remainder", "fmod"]),
    *(Case(name, X, -2.5, dtypes=SIGNED) for name in ["remainder", "fmod"]),
    Case("remainder", 7, NEGATIVE, dtypes=SIGNED, order=0),
    Case("Tensor.__imod__", X, 3, dtypes=SIGNED),
    *(Case(name, T(3, 37), T(37), dtypes=INTEGERS) for name in ["gcd", "lcm"]),
    *(
        Case(name, T(5, dtype="int64"), 0, raises=RuntimeError)
        for name in ["floor_divide", "remainder", "fmod"]
    ),
]
CASES += [Case("frexp", T(3, 37, low=-90, high=90), dtypes=FLOATS, order=2)]
