"""Cases for ops/comparison.yaml."""

import functools
import math

import oracle
from oracle import ALL, FLOATS, NUMBERS, T

Case = functools.partial(oracle.Case, order=2)

X, ROW, SCALAR = T(3, 37), T(37), T()
MASK, ROW_MASK = T(3, 37, dtype="bool"), T(37, dtype="bool")
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
TESTS = ["isnan", "isinf", "isfinite", "isposinf", "isneginf", "signbit"]

CASES = [
    *(Case(name, X, ROW, dtypes=ALL) for name in COMPARISONS),
    *(Case(f"Tensor.__{name}__", X, 1, dtypes=ALL) for name in COMPARISONS),
    *(Case(f"Tensor.{name}_", X, 0.5, order=0) for name in COMPARISONS),
    *(Case(name, X, dtypes=ALL) for name in TESTS),
    Case("gt", X, 0, out=T(3, 37, dtype="bool")),
    Case("greater_equal", T(0, 3), T(3, dtype="int64")),
    Case("isclose", X, ROW, rtol=0.5, atol=0.25, dtypes=ALL),
    Case("isclose", X, T(37, dtype="int8"), raises=RuntimeError),
    Case("isclose", X, X, rtol=-1.0, raises=RuntimeError),
    Case("where", MASK, X, ROW, dtypes=ALL),
    Case("where", ROW_MASK, X, 0.5, dtypes=ALL),
    Case("where", MASK, 2, 3),
    Case("Tensor.where", X, MASK, 0.0),
    Case("where", T(37, dtype="int64"), X, X, raises=RuntimeError),
    Case("masked_fill", X, ROW_MASK, 2.5, dtypes=ALL),
    Case("masked_fill", ROW, MASK, -math.inf),
    Case("masked_fill", X, MASK, SCALAR, dtypes=ALL),
    Case("masked_fill", X, MASK, T(dtype="int64")),
    Case("Tensor.masked_fill_", X, ROW_MASK, 1, dtypes=ALL),
    Case("Tensor.masked_fill_", X, MASK, SCALAR),
    Case("masked_fill", X, MASK, ROW, raises=RuntimeError),
    Case("masked_fill", X, T(37, dtype="uint8"), 1, raises=RuntimeError),
    Case("masked_fill", T(37, dtype="int64"), ROW_MASK, -math.inf, raises=RuntimeError),
    *(Case(name, X, ROW, dtypes=ALL) for name in ["maximum", "minimum", "fmax", "fmin"]),
    Case("clamp", X, 0, 1, dtypes=NUMBERS),
    Case("clamp", X, min=-0.5, dtypes=NUMBERS),
    Case("clip", X, max=1, dtypes=NUMBERS),
    Case("clamp", X, 1, 0),
    Case("clamp", X, ROW, T(3, 1), dtypes=NUMBERS),
    Case("clamp", X, ROW, dtypes=NUMBERS),
    Case("clamp", T(37, dtype="int8"), max=T(37, dtype="int64", low=100, high=300)),
    Case("Tensor.clamp_", X, -0.5, 0.5),
    Case("Tensor.clip_", X, None, ROW),
    Case("clamp", X, raises=RuntimeError),
    Case("clamp", T(3, dtype="uint8"), 0, 300, raises=RuntimeError),
    *(Case(name, X, 1, dtypes=NUMBERS) for name in ["clamp_min", "clamp_max"]),
    *(Case(name, X, ROW, dtypes=ALL) for name in ["clamp_min", "clamp_max"]),
    Case("nan_to_num", X, dtypes=ALL),
    Case("nan_to_num", X, 1.0, 2.0, 3.0, dtypes=FLOATS),
    Case("heaviside", X, ROW, dtypes=ALL, order=0),
    Case("heaviside", X, T(37, dtype="int8"), raises=RuntimeError),
]
CASES += [Case("where", T(3, 37, dtype="uint8", low=0, high=3), T(37), T(3, 1), order=2)]
