"""Small tools for writing distributions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any, Generic, Self, TypeVar, overload

import glasstorch
from glasstorch import Tensor

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

euler_constant = 0.5772156649015329

Shape = Sequence[int]
Result = TypeVar("Result")


class lazy_property(Generic[Result]):
    """A property that is computed at its first use, and is an ordinary attribute from then on."""

    def __init__(self, wrapped: Callable[[Any], Result]) -> None:
        self.wrapped = wrapped
        self.__name__, self.__doc__ = wrapped.__name__, wrapped.__doc__

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Result: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        known = vars(instance)
        if self.__name__ not in known:  # `super().name` comes here even when it is known
            # The first use may be under no_grad, and a later one may need the gradient.
            with glasstorch.enable_grad():
                known[self.__name__] = self.wrapped(instance)
        return known[self.__name__]


def _as_tensors(values: Sequence[Any]) -> list[Tensor]:
    """Numbers take the device of the first tensor, and its dtype unless that would round them."""
    tensors = [value for value in values if hasattr(value, "__torch_function__")]
    if len(tensors) == len(values):
        return tensors
    model = next((value for value in tensors if isinstance(value, Tensor)), None)

    def convert(value: Any) -> Any:
        if hasattr(value, "__torch_function__"):
            return value
        if not isinstance(value, Number):
            raise ValueError(f"expected tensors or numbers, but got a {type(value).__name__}")
        fits = model is not None and (model.is_floating_point() or isinstance(value, int))
        dtype = model.dtype if model is not None and fits else glasstorch.get_default_dtype()
        return glasstorch.tensor(value, dtype=dtype, device=None if model is None else model.device)

    return [convert(value) for value in values]


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Make tensors of any numbers among `values`, and broadcast them all to one shape."""
    return tuple(glasstorch.broadcast_tensors(*_as_tensors(values)))


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities one rounding error away from 0 and 1."""
    margin = glasstorch.finfo(probs.dtype).eps
    return probs.clamp(margin, 1 - margin)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Probabilities from log-odds if `is_binary`, or else from rows of log-weights."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Log-odds if `is_binary`, or else log-probabilities. Both are always finite."""
    inside = clamp_probs(probs)
    return inside.logit() if is_binary else inside.log()


def _lower_places(size: int, diag: int, like: Tensor) -> Tensor:
    """Where the elements on and below diagonal `diag` are in a flattened square matrix."""
    mask = glasstorch.ones(size, size, dtype=glasstorch.bool, device="cpu").tril(diag)
    return glasstorch.arange(size * size, device="cpu")[mask.flatten()].to(like.device)


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The elements of square matrices that lie on and below diagonal `diag`, row by row."""
    size = mat.shape[-1]
    if not -size <= diag < size:
        raise ValueError(f"a matrix of size {size} has no diagonal {diag}")
    return mat.flatten(-2).index_select(-1, _lower_places(size, diag, mat))


def _triangle_size(count: int, diag: int) -> int:
    """The size of the square matrix that has `count` elements on and below diagonal `diag`."""
    # Below the main diagonal they form a triangle. Above it, a triangle less the corner that
    # sticks out of the matrix on two sides.
    corners = diag * (diag + 1) if diag > 0 else 0
    side = math.isqrt(2 * (count + corners))
    if side * (side + 1) != 2 * (count + corners):
        raise ValueError(f"{count} elements do not fill a square matrix up to diagonal {diag}")
    return side - diag


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The inverse of `tril_matrix_to_vec`, with zeros above diagonal `diag`."""
    size = _triangle_size(vec.shape[-1], diag)
    flat = vec.new_zeros((*vec.shape[:-1], size * size))
    return flat.index_copy(-1, _lower_places(size, diag, vec), vec).unflatten(-1, (size, size))


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    """Sum over the last `dim` dimensions."""
    return value.sum(tuple(range(-dim, 0))) if dim else value


def _standard_normal(shape: Shape, dtype: glasstorch.dtype, device: glasstorch.device) -> Tensor:
    return glasstorch.randn(shape, dtype=dtype, device=device)


def _tiny(like: Tensor) -> float:
    return glasstorch.finfo(like.dtype).tiny
