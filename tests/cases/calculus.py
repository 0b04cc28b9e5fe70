"""Differences and integrals of samples."""

from oracle import ALL, NUMBERS, Case, T

CASES = [
    Case("diff", T(3, 5), dtypes=ALL),
    Case("diff", T(5, 3), 2, 0, order=2),
    Case("Tensor.diff", T(3, 4), 2, 1, T(3, 2), T(3, 1)),
    Case("diff", T(3), 0, order=0),
    Case("diff", T(3), 7, order=0),
    Case("diff", T(3), -1, raises=RuntimeError),
    Case("diff", T(), raises=RuntimeError),
    Case("diff", T(3, 4), prepend=T(3), raises=RuntimeError),
]
for name in ("trapezoid", "cumulative_trapezoid"):
    # PyTorch's nodes for arithmetic with a number have other names inside its composites.
    CASES += [
        Case(name, T(3, 5), dtypes=NUMBERS, node=False),
        Case(name, T(5, 3), dx=0.3, dim=0, node=False),
        Case(name, T(2, 4, 3), T(4), dim=1, node=False),
        Case(name, T(2, 4, 3), T(4, 3), node=False),
        Case(name, T(0, 3), dim=0, order=0),
        Case(name, T(3, 5), T(3), raises=RuntimeError),
        Case(name, T(3), dtypes="bool", raises=RuntimeError),
    ]
CASES += [Case("trapz", T(5), T(5), node=False)]
POINTS = T(values=[0, 0.5, 2, 2.25, 4])
for order in (1, 2):
    CASES += [
        Case("gradient", T(4, 5), edge_order=order, dtypes=("float32", "float64", "int64")),
        Case("gradient", T(3, 5), spacing=[0.5, 2], dim=(1, 0), edge_order=order),
        Case("gradient", T(2, 5, 3), spacing=[POINTS], dim=1, edge_order=order, terms=16),
        Case("gradient", T(order), edge_order=order, raises=RuntimeError),
    ]
CASES += [
    Case("gradient", T(4), spacing=[POINTS], raises=RuntimeError),
    Case("gradient", T(4, 4), dim=(1, -1), raises=RuntimeError),
]
