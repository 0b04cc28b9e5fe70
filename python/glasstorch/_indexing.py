"""Top-level functions whose arguments decide how many tensors they return."""

from collections.abc import Sequence
from typing import Any

from glasstorch import _C
from glasstorch._tensor import Tensor

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "meshgrid",
    "nonzero",
    "unique",
    "unique_consecutive",
]


def nonzero(input: Tensor, *, as_tuple: bool = False, out: Tensor | None = None) -> Any:
    """The coordinates of the non-zero elements: a row for each, or a vector per dimension."""
    if not as_tuple:
        return _C.nonzero(input) if out is None else _C.nonzero(input, out=out)
    if out is not None:
        raise TypeError("nonzero: `out` cannot be given together with as_tuple=True")
    return _C.where(input)


def _distinct(
    input: Tensor, dim: int | None, consecutive: bool, with_inverse: bool, with_counts: bool
) -> Any:
    values, inverse, counts = _C._distinct(input, dim, consecutive, bool(with_inverse))
    if with_inverse:
        return (values, inverse, counts) if with_counts else (values, inverse)
    return (values, counts) if with_counts else values


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, in rising order.

    `return_inverse` adds where each of the input's went, and `return_counts` how many went to each.
    `sorted=False` permits any order, and so gives the same one.
    """
    return _distinct(input, dim, False, return_inverse, return_counts)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Like `unique`, but it merges only neighbours that are equal, and keeps their order."""
    return _distinct(input, dim, True, return_inverse, return_counts)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Spread each vector along its own dimension of a grid; "xy" swaps the first two."""
    vectors = tensors[0] if len(tensors) == 1 and isinstance(tensors[0], Sequence) else tensors
    return tuple(_C._meshgrid(vectors, "ij" if indexing is None else indexing))


def _with_rank(tensors: tuple[Any, ...], rank: int) -> Any:
    given = tensors[0] if len(tensors) == 1 else tensors
    if isinstance(given, list | tuple):
        return tuple(_C._with_rank(tensor, rank) for tensor in given)
    return _C._with_rank(given, rank)


def atleast_1d(*tensors: Any) -> Any:
    """Each tensor, with a single number viewed as shape (1,)."""
    return _with_rank(tensors, 1)


def atleast_2d(*tensors: Any) -> Any:
    """Each tensor, with shape (n,) viewed as (1, n)."""
    return _with_rank(tensors, 2)


def atleast_3d(*tensors: Any) -> Any:
    """Each tensor, with shape (n,) viewed as (1, n, 1) and (m, n) as (m, n, 1)."""
    return _with_rank(tensors, 3)


for _method in (nonzero, unique, unique_consecutive):
    setattr(Tensor, _method.__name__, _method)
