"""The few of PyTorch's private helpers that programs import."""

import sys
import traceback
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from glasstorch import _C, _types
from glasstorch._lazy import lazy_submodules
from glasstorch._tensor import Tensor


class ExceptionWrapper:
    """The exception being handled, as text that another thread or process can raise again."""

    def __init__(self, exc_info: Any = None, where: str = "in background") -> None:
        exc_info = exc_info or sys.exc_info()
        self.exc_type = exc_info[0]
        self.exc_msg = "".join(traceback.format_exception(*exc_info))
        self.where = where

    def reraise(self) -> NoReturn:
        """Raises an exception of the same type, or RuntimeError if a message cannot make one."""
        message = f"Caught {self.exc_type.__name__} {self.where}.\nOriginal {self.exc_msg}"
        try:
            error = self.exc_type(message)
        except Exception:
            error = RuntimeError(message)
        raise error


def _element_size(dtype: _types.dtype) -> int:
    return dtype.itemsize


def _flatten_dense_tensors(tensors: Sequence[Tensor]) -> Tensor:
    return _C.cat([tensor.reshape(-1) for tensor in tensors])


def _unflatten_dense_tensors(flat: Tensor, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    pieces = flat.split([tensor.numel() for tensor in tensors])
    return tuple(piece.view_as(like) for piece, like in zip(pieces, tensors, strict=True))


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
