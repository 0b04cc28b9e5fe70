"""Cases for ops/bessel.yaml."""

from math import inf, nan

from oracle import ALL, Case, T

X, POSITIVE = T(3, 37, low=-9, high=9), T(3, 37, low=0.1, high=5)
EDGES = T(values=[-inf, -1, 0, inf, nan])
FAR = T(values=[100.0, 1e30])
SECOND_KIND = [f"{scaled}modified_bessel_k{order}" for scaled in ["", "scaled_"] for order in "01"]
PLAIN = [*SECOND_KIND, "airy_ai", "modified_bessel_i0", "modified_bessel_i1", "spherical_bessel_j0"]
# PyTorch's have only seven digits, so test_special_functions.py checks ours in float64.
WAVES = ["bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1"]

CASES = [
    *(Case(f"special.{name}", X, dtypes=ALL, order=0) for name in ["i0", "i0e", "i1", "i1e"]),
    *(Case(f"special.{name}", X, order=2) for name in ["i0", "i0e", "i1", "i1e"]),
    *(Case(f"special.{name}", T(values=[0.0, 1e-30])) for name in ["i0", "i1", "i1e"]),
    Case("special.airy_ai", FAR),
    Case("Tensor.i0_", X),
    *(Case(f"special.{name}", POSITIVE, dtypes=["float64", "float32", "int32"]) for name in PLAIN),
    *(Case(f"special.{name}", x, dtypes="float32") for name in WAVES for x in [X, EDGES]),
    *(Case(f"special.{name}", EDGES, order=0) for name in [*PLAIN, "i0", "i0e", "i1", "i1e"]),
]
