"""Aliases for type annotations."""

import os
from collections.abc import Sequence
from typing import IO, TypeAlias

from glasstorch import Size, SymBool, SymFloat, SymInt, Tensor, TypedStorage, UntypedStorage, _types

__all__ = ["Device", "FileLike", "Number", "Size", "Storage", "Tensor"]

Number: TypeAlias = int | float | bool
Device: TypeAlias = _types.device | str | int | None
Storage: TypeAlias = TypedStorage | UntypedStorage
FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]
IntLikeType: TypeAlias = int | SymInt
FloatLikeType: TypeAlias = float | SymFloat
BoolLikeType: TypeAlias = bool | SymBool

_bool, _int, _float = bool, int, float
_dtype, _device, _layout = _types.dtype, _types.device, _types.layout
_size: TypeAlias = Size | list[int] | tuple[int, ...]
_TensorOrTensors: TypeAlias = Tensor | Sequence[Tensor]
