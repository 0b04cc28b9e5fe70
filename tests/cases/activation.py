"""Cases for ops/activation.yaml and nn/functional/activation.py."""

import functools

import oracle
from oracle import ALL, FLOATS, HALVES, NUMBERS, T

Case = functools.partial(oracle.Case, order=2)

X = T(3, 37, low=-7, high=7)
WITH_INPLACE = ["relu", "relu6", "leaky_relu", "silu", "mish", "hardswish"]
ELUS = ["elu", "selu", "celu"]
OTHERS = ["gelu", "softplus", "logsigmoid", "hardshrink", "softshrink", "hardtanh", "tanh"]


def case(name, *arguments, **options):
    return Case(f"nn.functional.{name}", *arguments, **options)


CASES = [
    *(case(name, X, dtypes=FLOATS) for name in WITH_INPLACE + ELUS + OTHERS),
    *(case(name, X, inplace=True, order=1) for name in WITH_INPLACE),
    *(case(name, X, inplace=True) for name in ELUS),
    case("threshold", X, 0.5, -1.0, True),
    # PyTorch has no second derivative, and its float64 slope is float32's one sixth.
    case("hardsigmoid", X, dtypes=["float32", *HALVES], order=1),
    case("hardsigmoid", X, inplace=True, dtypes=["float32"], order=1),
    *(case(name, X) for name in ["softsign", "tanhshrink", "sigmoid"]),
    Case("relu", T(3, 37), dtypes=NUMBERS),
    Case("relu", T(0, 3)),
    Case("sigmoid", T(3, 37), dtypes=ALL),
    case("gelu", X, approximate="tanh", dtypes=FLOATS),
    case("gelu", X, approximate="erf", raises=RuntimeError),
    case("leaky_relu", X, -2.0),
    case("leaky_relu", X, 0.2, True),
    case("elu", X, 0.5),
    case("celu", X, 2.0),
    case("celu", X, 0.0, raises=RuntimeError),
    case("softplus", X, 2.0, 3.0),
    case("hardtanh", X, -2.5, 3, dtypes=["float32", "int32"]),
    case("hardtanh", X, 1, -1, raises=ValueError),
    case("hardshrink", X, 2.0),
    case("softshrink", X, 2.0),
    case("softshrink", X, -1.0, raises=RuntimeError),
    case("threshold", T(3, 37), 1, 9, dtypes=NUMBERS),
    case("prelu", T(2, 3, 19), T(3), dtypes=FLOATS),
    case("prelu", T(5), T(1)),
    case("prelu", T(), T()),
    case("prelu", T(2, 3), T(2), raises=RuntimeError),
    case("glu", T(3, 38), dtypes=FLOATS),
    case("glu", T(4, 5), 0),
    case("glu", T(3, 5), raises=RuntimeError),
]
