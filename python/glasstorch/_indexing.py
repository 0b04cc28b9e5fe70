"""Top-level functions whose arguments decide how many tensors they return."""

from collections.abc import Sequence
from typing import Any

from glasstorch import _C
from glasstorch._tensor import Tensor

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "block_diag",
    "gradient",
    "meshgrid",
    "nonzero",
    "split_copy",
    "split_with_sizes_copy",
    "unbind_copy",
    "unique",
    "unique_consecutive",
]


def copy_results(op: str, results: Sequence[Tensor], out: Sequence[Tensor] | None) -> Any:
    """The results of `op`, moved into the tensors of `out` if it is given."""
    if out is None:
        return results
    dtypes = [result.dtype for result in results]
    if [target.dtype for target in out] != dtypes:
        raise RuntimeError(f"{op}: `out` must hold one tensor of each of the dtypes {dtypes}")
    if _C.is_grad_enabled() and any(tensor.requires_grad for tensor in (*results, *out)):
        raise RuntimeError(f"{op}: `out` cannot be used when an argument requires grad")
    for target, result in zip(out, results, strict=True):
        target.resize_(result.shape).copy_(result)
    return tuple(out)


def _pieces(op: str, pieces: Sequence[Tensor], out: Sequence[Tensor] | None) -> Any:
    copy_results(op, pieces, out)
    return pieces if out is None else None


def split_copy(
    input: Tensor, split_size: int, dim: int = 0, *, out: Sequence[Tensor] | None = None
) -> Any:
    """Copies of the pieces that `split` gives. With `out`, it fills that and returns None."""
    return _pieces("split_copy", _C.split_copy(input, split_size, dim), out)


def split_with_sizes_copy(
    input: Tensor, split_sizes: Sequence[int], dim: int = 0, *, out: Sequence[Tensor] | None = None
) -> Any:
    """Copies of pieces of the given sizes. With `out`, it fills that and returns None."""
    return _pieces("split_with_sizes_copy", _C.split_with_sizes_copy(input, split_sizes, dim), out)


def unbind_copy(input: Tensor, dim: int = 0, *, out: Sequence[Tensor] | None = None) -> Any:
    """Copies of the slices that `unbind` gives. With `out`, it fills that and returns None."""
    return _pieces("unbind_copy", _C.unbind_copy(input, dim), out)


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


def gradient(
    input: Tensor,
    *,
    spacing: float | Sequence[float | Tensor] | None = None,
    dim: int | Sequence[int] | None = None,
    edge_order: int = 1,
) -> tuple[Tensor, ...]:
    """The derivative of sampled values along each of some dimensions, by central differences.

    `spacing` is the distance between samples, or for each dimension a distance or their positions.
    The estimate is of second order, and at the two ends of order `edge_order`.
    """
    dims = range(input.dim()) if dim is None else dim if isinstance(dim, Sequence) else [dim]
    steps = 1 if spacing is None else spacing
    each = steps if isinstance(steps, Sequence) else [steps] * len(dims)
    if len(each) != len(dims):
        raise RuntimeError(f"gradient: there are {len(each)} spacings for {len(dims)} dimensions")
    results = tuple(
        _C._derivative(input, step, along, edge_order)
        for step, along in zip(each, dims, strict=True)
    )
    if len({along % input.dim() for along in dims}) < len(dims):
        raise RuntimeError(f"gradient: a dimension appears more than once in {list(dims)}")
    return results


def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix with these matrices along its diagonal, and zeros elsewhere. A vector is one row."""
    return _C.block_diag(tensors)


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
