"""Cases for ops/logic.yaml."""

from oracle import ALL, INTEGERS, Case, T

X, ROW = T(3, 67), T(67)
BITS = (*INTEGERS, "bool")
COUNTS = T(67, low=0, high=70)

CASES = [
    *(Case(f"logical_{name}", X, ROW, dtypes=ALL) for name in ["and", "or", "xor"]),
    *(Case(f"bitwise_{name}", X, ROW, dtypes=BITS) for name in ["and", "or", "xor"]),
    *(Case(f"Tensor.__r{name}__", X, 5, dtypes=BITS) for name in ["and", "or", "xor"]),
    *(Case(f"Tensor.__i{name}__", X, ROW, dtypes=BITS) for name in ["and", "or", "xor"]),
    Case("logical_and", X, T(67, dtype="bool")),
    Case("logical_not", X, dtypes=ALL),
    Case("Tensor.__invert__", X, dtypes=BITS),
    Case("bitwise_left_shift", X, COUNTS, dtypes=INTEGERS),
    Case("bitwise_right_shift", X, COUNTS, dtypes=INTEGERS),
    Case("bitwise_left_shift", 1, T(9, low=-3, high=7), dtypes=["int64"]),
    Case("Tensor.__ilshift__", X, 2, dtypes=INTEGERS),
    Case("Tensor.__rshift__", X, 1, dtypes=INTEGERS),
    Case("bitwise_and", X, ROW, raises=NotImplementedError),
]
