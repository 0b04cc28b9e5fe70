from oracle import ALL, NUMBERS, Case, T

CASES = [
    Case("add", T(3, 37), T(37), dtypes=ALL, order=2),
    Case("add", T(3, 1), T(1, 5), alpha=2, dtypes=NUMBERS),
    Case("Tensor.add_", T(3, 37), 2, dtypes=NUMBERS),
    Case("sub", T(3, 37), T(3, 1), dtypes=NUMBERS, terms=37),
    Case("rsub", T(5), 2),
    Case("mul", T(3, 37), T(3, 37), dtypes=ALL, order=2),
    Case("Tensor.mul_", T(3, 37), T(37), order=2),
    Case("mul", T(300, 370), T(370), out=T(0), order=0),
    Case("div", T(3, 37), T(37, low=1, high=3), dtypes=NUMBERS, order=2),
    Case("neg", T(0, 3)),
    Case("neg", T(3)),
    Case("add", T(3), T(4), raises=RuntimeError),
]
