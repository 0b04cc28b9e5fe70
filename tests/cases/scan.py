"""Running totals."""

from math import inf, nan

from oracle import ALL, Case, T

CASES = [
    case
    for name in ("cumsum", "cumprod")
    for case in [
        Case(name, T(3, 5), 1, dtypes=ALL),
        Case(name, T(2, 4, 3), 1, dtypes=ALL),
        Case(name, T(3, 600), 0, order=2),
        Case(name, T(), 0),
        Case(name, T(3, 1), -1),
        Case(name, T(0, 3), 0),
        Case(f"Tensor.{name}_", T(3, 4, dtype="int32"), 0),
        Case(lambda torch, x, n=name: getattr(x, n)(0, dtype=torch.float64), T(5), name=name),
        Case(name, T(values=[[2, 0, 3, 4], [0, 5, 0, 2], [1, 2, 3, 0]]), 1, order=2),
        Case(name, T(3), 1, raises=IndexError),
    ]
]
for name in ("cummax", "cummin"):
    CASES += [
        Case(name, T(3, 9), 1, dtypes=ALL),
        Case(f"Tensor.{name}", T(2, 6, 19), 1, order=2),
        Case(name, T(values=[1, 1, nan, 2, nan]), 0),
        Case(name, T(), 0),
        Case(name, T(0, 3), 0),
    ]
CASES += [
    Case("logcumsumexp", T(3, 40), 1, terms=40, order=2),
    Case("logcumsumexp", T(9, 3, low=-500, high=500), 0, dtypes="float64"),
    Case("logcumsumexp", T(values=[[-inf, -inf, 1, inf, inf], [1, nan, 2, 3, 4]]), 1, order=0),
    Case("logcumsumexp", T(), 0),
    Case("logcumsumexp", T(3), 0, dtypes="int64", raises=NotImplementedError),
]
CASES += [
    Case(
        lambda torch, x, y, name=name: torch.view_as_real(
            getattr(torch.complex(x, y).t(), name)(0)
        ),
        T(3, length),
        T(3, length, low=-3, high=3),
        name=f"{name} of {length} complex numbers",
        dtypes="float64",
        terms=70,
        order=2,
        node=False,  # it is made of real ops
    )
    for name in ("logcumsumexp", "cumprod")
    for length in (1, 2, 3, 70)
]
