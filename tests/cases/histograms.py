"""Histograms."""

from functools import partial
from math import nan

from oracle import Case, T

Count = partial(Case, order=0)
EDGES = T(values=[-1.5, -1, 0.25, 0.25, 2])


def into_pair(torch, x):
    out = x.new_empty(0), x.new_empty(0)
    torch.histogram(x, 4, out=out)
    return out


CASES = [
    Count("histc", T(7, 40), 9),
    Count("histc", T(70000), 5, -1, 1.5),
    Count("Tensor.histc", T(values=[0, 1, 2, 2, 3, nan]), 4, 0, 2),
    Count("histc", T(values=[1, 1]), 3),
    Count("histc", T(0), 3),
    Case("histc", T(values=[1, nan]), raises=RuntimeError),
    Case("histc", T(3), 0, raises=RuntimeError),
    Case("histc", T(3), 4, 2, 1, raises=RuntimeError),
    Count("histogram", T(7, 40), 9),
    Count("histogram", T(70000), 5, range=(-1, 1.5), density=True),
    Count("Tensor.histogram", T(5, 20), EDGES, weight=T(5, 20), terms=100),
    Count("histogram", T(values=[-1.5, -1, 0.25, 2, 3, nan]), EDGES),
    Count("histogram", T(values=[1, 1]), 2),
    Count("histogram", T(0), 2),
    Count(into_pair, T(20)),
    Case("histogram", T(4), 2, weight=T(3), raises=RuntimeError),
    Case("histogram", T(4), T(1), raises=RuntimeError),
    Count("histogramdd", T(50, 2), 3),
    Count("histogramdd", T(4, 20, 2), [2, 3], range=[-1, 1, 0, 2], density=True),
    Count("histogramdd", T(50, 2), [EDGES, EDGES], weight=T(50), terms=50),
    Case("histogramdd", T(5, 2), [2], raises=RuntimeError),
    Case("histogramdd", T(5), 2, raises=RuntimeError),
]
