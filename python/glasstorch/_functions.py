"""Top-level functions that are not ops, because they return no tensor or only rename arguments."""

from collections.abc import Sequence
from typing import Any, TypeGuard

from glasstorch import _C, _types
from glasstorch._tensor import Tensor

__all__ = [
    "allclose",
    "broadcast_shapes",
    "equal",
    "is_complex",
    "is_floating_point",
    "is_tensor",
    "numel",
    "set_default_device",
    "split",
]


def is_tensor(obj: object, /) -> TypeGuard[Tensor]:
    """Whether `obj` is a tensor."""
    return isinstance(obj, Tensor)


def is_floating_point(input: Tensor) -> bool:
    """Whether the tensor's dtype is a real floating-point one."""
    return Tensor.is_floating_point(input)


def is_complex(input: Tensor) -> bool:
    """Whether the tensor's dtype is complex."""
    return Tensor.is_complex(input)


def numel(input: Tensor) -> int:
    """The number of elements."""
    return Tensor.numel(input)


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and the same elements."""
    return Tensor.size(input) == Tensor.size(other) and bool(_C.eq(input, other).all())


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether |input - other| <= atol + rtol * |other| everywhere."""
    return bool(_C.isclose(input, other, rtol, atol, equal_nan).all())


def split(
    tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Views of pieces along a dimension: of one size, or of each of the given sizes."""
    return tensor.split(split_size_or_sections, dim)


def broadcast_shapes(*shapes: int | Sequence[int]) -> _types.Size:
    """The shape that tensors of these shapes broadcast to."""
    shells = [_C.empty(shape, device="meta") for shape in shapes]
    return _C.broadcast_tensors(shells)[0].shape if shells else _types.Size()


def set_default_device(device: Any) -> None:
    """Sets where this thread puts a new tensor for which no device is named."""
    _C._set_default_device("cpu" if device is None else device)
