"""Cases for ops/polynomials.yaml."""

from math import inf, nan

from oracle import Case, T

CHEBYSHEV = [f"{start}chebyshev_polynomial_{kind}" for start in ["", "shifted_"] for kind in "tuvw"]
OTHERS = ["hermite_polynomial_h", "hermite_polynomial_he"]
OTHERS += ["laguerre_polynomial_l", "legendre_polynomial_p"]
POINTS = T(values=[[-1], [-0.7], [0], [0.3], [0.9], [1]])

CASES = [
    *(
        Case(f"special.{name}", *args, dtypes=dtypes, terms=100, strides=False)
        for name in CHEBYSHEV + OTHERS
        for args, dtypes in [
            ((T(3, 37), T(37, low=-2, high=9)), ["float64", "int64", "bool"]),
            ((T(5), 3), "float32"),
            ((0.3, T(values=[-inf, -1, -0.5, 2.7, inf, nan])), "float64"),
        ]
    ),
    *(
        Case(f"special.{name}", POINTS, T(values=[40, 101]), dtypes="float64", strides=False)
        for name in CHEBYSHEV
    ),
    Case("special.legendre_polynomial_p", 0.5, 2, raises=TypeError),
]
