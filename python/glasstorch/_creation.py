"""Tensors from data that the program already has: numbers, lists, arrays and other tensors."""

import sys
from typing import Any

from glasstorch import _C, _types
from glasstorch._tensor import Tensor

__all__ = ["as_tensor", "from_numpy", "tensor"]


def _is_array(data: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(data, numpy.ndarray)


def from_numpy(ndarray: Any, /) -> Tensor:
    """A tensor on the memory of a NumPy array. It is read-only if the array is."""
    return _C._from_numpy(ndarray)


def tensor(
    data: Any,
    *,
    dtype: _types.dtype | None = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new tensor with a copy of `data`, whose elements choose the dtype unless one is given."""
    if pin_memory:
        raise RuntimeError("tensor: memory cannot be pinned without an accelerator")
    if isinstance(data, Tensor):
        result = data.detach().to(device, dtype, copy=True)
    else:
        device = _C.get_default_device() if device is None else device
        if _is_array(data):
            result = _C._from_numpy(data).to(device, dtype, copy=True)
        else:
            result = _C._tensor_from_data(data, dtype).to(device)
    return result.requires_grad_() if requires_grad else result


def as_tensor(data: Any, dtype: _types.dtype | None = None, device: Any = None) -> Tensor:
    """Like `tensor`, but it keeps the memory of a tensor or an array, and any history, if it can."""
    if isinstance(data, Tensor):
        return data.to(device, dtype)
    if _is_array(data):
        return _C._from_numpy(data).to(_C.get_default_device() if device is None else device, dtype)
    return tensor(data, dtype=dtype, device=device)
