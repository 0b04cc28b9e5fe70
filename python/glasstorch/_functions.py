"""Top-level functions that are not ops, because they return no tensor or only rename arguments."""

from collections.abc import Sequence
from typing import Any, TypeGuard

from glasstorch import _C, _types
from glasstorch._tensor import Tensor

__all__ = [
    "allclose",
    "broadcast_shapes",
    "detach_",
    "equal",
    "get_device",
    "is_complex",
    "is_conj",
    "is_floating_point",
    "is_inference",
    "is_neg",
    "is_nonzero",
    "is_same_size",
    "is_signed",
    "is_tensor",
    "numel",
    "resolve_conj",
    "resolve_neg",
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


def detach_(input: Tensor) -> Tensor:
    """Cuts the tensor off from its graph, in place."""
    return input.detach_()


def get_device(input: Tensor) -> int:
    """The index of the tensor's device, which is -1 for the CPU."""
    return input.get_device()


def is_conj(input: Tensor) -> bool:
    """Whether a conjugation is still to be applied to the elements."""
    return input.is_conj()


def is_neg(input: Tensor) -> bool:
    """Whether a negation is still to be applied to the elements."""
    return input.is_neg()


def is_inference(input: Tensor) -> bool:
    """Whether the tensor was made in inference mode."""
    return input.is_inference()


def is_signed(input: Tensor) -> bool:
    """Whether the tensor's dtype can hold negative numbers."""
    return input.is_signed()


def resolve_conj(input: Tensor) -> Tensor:
    """The tensor, with no conjugation left to apply."""
    return input.resolve_conj()


def resolve_neg(input: Tensor) -> Tensor:
    """The tensor, with no negation left to apply."""
    return input.resolve_neg()


def is_nonzero(input: Tensor) -> bool:
    """Whether the tensor's only element is not zero."""
    return bool(input)


def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape."""
    return Tensor.size(input) == Tensor.size(other)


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


for _method in (is_nonzero, is_same_size):
    setattr(Tensor, _method.__name__, _method)
