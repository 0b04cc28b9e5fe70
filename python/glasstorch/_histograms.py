"""Histograms, whose bins are given as counts or as edges."""

from collections.abc import Sequence
from typing import Any

from glasstorch import _C
from glasstorch._indexing import copy_results
from glasstorch._tensor import Tensor
from glasstorch.return_types import named_results

__all__ = ["histogram", "histogramdd"]


def _edges(values: Tensor, bins: int | Tensor, ends: Sequence[float] | None) -> Tensor:
    if isinstance(bins, Tensor):
        return bins
    return _C._bin_edges(values, bins, *((None, None) if ends is None else ends))


def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
    out: Sequence[Tensor] | None = None,
) -> Any:
    """The count or `weight` of the elements in each bin, and the bins' edges.

    `bins` holds the edges, or says how many equal bins divide `range`, which by default spans the
    data. With `density`, the result is scaled so that its integral is 1.
    """
    if range is not None and isinstance(bins, Tensor):
        raise TypeError("histogram: `range` cannot be given together with the bins' edges")
    if range is not None and len(range) != 2:
        raise RuntimeError(f"histogram: range must hold 2 numbers, not {len(range)}")
    edges = _edges(input, bins, range)
    weights = None if weight is None else weight.flatten()
    results = (
        _C._histogram(input.reshape(input.numel(), 1), [edges], weights, density),
        edges.clone(),
    )
    name = "histogram" if out is None else "histogram_out"
    return named_results(name, ("hist", "bin_edges"), copy_results(name, results, out))


def histogramdd(
    input: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor],
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Any:
    """Like `histogram`, for points whose coordinates are the last dimension.

    `bins` is one count, or a count or edges for each coordinate. `range` has two numbers for each.
    """
    if input.dim() < 2:
        raise RuntimeError(f"histogramdd: expected at least 2 dimensions, not {list(input.shape)}")
    columns = input.unbind(-1)
    each = bins if isinstance(bins, Sequence) else [bins] * len(columns)
    if len(each) != len(columns) or (range is not None and len(range) != 2 * len(columns)):
        raise RuntimeError(
            f"histogramdd: points with {len(columns)} coordinates need as many bins, and twice as "
            "many numbers in a range"
        )
    edges = tuple(
        _edges(column, each[dim], None if range is None else range[2 * dim : 2 * dim + 2])
        for dim, column in enumerate(columns)
    )
    counts = _C._histogram(input, edges, weight, density)
    return named_results("histogramdd", ("hist", "bin_edges"), (counts, edges))


setattr(Tensor, histogram.__name__, histogram)
