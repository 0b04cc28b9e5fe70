"""The two marks that make a module register a tensor: Parameter and Buffer."""

from __future__ import annotations

import copy
from typing import Any, Self, cast

import glasstorch
from glasstorch import Tensor

__all__ = ["Buffer", "Parameter"]


class _ParameterType(type(Tensor)):  # type: ignore[misc]
    """Counts a flagged tensor of another subclass as a Parameter, so that it keeps its type."""

    def __instancecheck__(cls, value: object) -> bool:
        if type.__instancecheck__(cls, value):
            return True
        return cls is Parameter and isinstance(value, Tensor) and getattr(value, "_is_param", False)


class Parameter(Tensor, metaclass=_ParameterType):
    """A tensor that a module learns. It shares memory with `data` and starts a new history."""

    # Results of ops on a parameter are plain tensors.
    __torch_function__: Any = glasstorch._C._disabled_torch_function_impl

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None:
            data = glasstorch.empty(0)
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter: data must be a Tensor, not {type(data).__name__}")
        if type(data) is Tensor or issubclass(type(data), Parameter):
            return Tensor._make_subclass(cls, data, requires_grad)
        flagged: Any = data.detach().requires_grad_(requires_grad)
        flagged._is_param = True
        return cast(Self, flagged)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = type(self)(self.data.clone(), self.requires_grad)
        return twin

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _unpickle, (self.data, self.requires_grad, copy.copy(vars(self)))

    def __repr__(self) -> str:
        return "Parameter containing:\n" + repr(self.data.requires_grad_(self.requires_grad))


def _unpickle(data: Tensor, requires_grad: bool, attributes: dict[str, Any]) -> Parameter:
    parameter = Parameter(data, requires_grad)
    vars(parameter).update(attributes)
    return parameter


class _BufferType(type(Tensor)):  # type: ignore[misc]
    """A Buffer is any tensor that carries the flag."""

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) and getattr(value, "_is_buffer", False)


class Buffer(Tensor, metaclass=_BufferType):
    """State that a module keeps but does not learn; `persistent` puts it in the state dict."""

    __torch_function__: Any = glasstorch._C._disabled_torch_function_impl
    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        if data is None:
            data = glasstorch.empty(0)
        flagged: Any = data.detach().requires_grad_(data.requires_grad)
        flagged._is_buffer = True
        flagged.persistent = persistent
        return cast(Self, flagged)
