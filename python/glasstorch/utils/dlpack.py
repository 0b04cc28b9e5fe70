"""Sharing memory with other array libraries through DLPack."""

from typing import Any

from glasstorch import _C
from glasstorch._creation import from_dlpack
from glasstorch._tensor import Tensor

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(data: Tensor) -> Any:
    """A DLPack capsule on the tensor's memory. It can be consumed once."""
    return _C._to_dlpack(data)
