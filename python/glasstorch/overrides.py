"""`__torch_function__`: how subclasses, look-alikes and modes take over calls to ops."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from glasstorch import _C
from glasstorch._tensor import Tensor

_Function = Callable[..., Any]


class _Modes(threading.local):
    def __init__(self) -> None:
        self.stack: list[TorchFunctionMode] = []

    def push(self, mode: "TorchFunctionMode") -> None:
        self.stack.append(mode)
        _C._set_mode_active(True)

    def pop(self) -> "TorchFunctionMode":
        _C._set_mode_active(len(self.stack) > 1)
        return self.stack.pop()


_modes = _Modes()


class TorchFunctionMode:
    """Inside `with mode:`, every op that this thread calls goes to `mode.__torch_function__`."""

    def __torch_function__(
        self, func: _Function, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        _modes.push(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _modes.pop()


def _candidates(arguments: Iterable[Any]) -> Iterator[Any]:
    for argument in arguments:
        yield from argument if isinstance(argument, tuple | list) else (argument,)


def _overriding(arguments: Iterable[Any]) -> list[Any]:
    """One argument of each class that overrides, from left to right but subclasses first."""
    found: list[Any] = []
    for argument in _candidates(arguments) if _C._subclasses_enabled() else ():
        method = getattr(type(argument), "__torch_function__", _C._disabled_torch_function_impl)
        is_plain = type(argument) is Tensor or method is _C._disabled_torch_function_impl
        if not is_plain and all(type(other) is not type(argument) for other in found):
            bases = [i for i, other in enumerate(found) if isinstance(argument, type(other))]
            found.insert(min(bases, default=len(found)), argument)
    return found


def handle_torch_function(
    public_api: _Function, relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Offers a call to the innermost mode, and then to each argument that overrides."""
    takers = _overriding(relevant_args)
    types = tuple(type(taker) for taker in takers)
    if _modes.stack:
        mode = _modes.pop()  # so that the mode's own calls go to the next one
        try:
            result = mode.__torch_function__(public_api, types, args, kwargs)
        finally:
            _modes.push(mode)
        if result is not NotImplemented:
            return result
    for taker in takers:
        result = taker.__torch_function__(public_api, types, args, kwargs)
        if result is not NotImplemented:
            return result
    if public_api.__name__.startswith("__"):
        return NotImplemented
    raise TypeError(f"no implementation found for '{public_api.__name__}' on the types {types}")


def _call_overrides(function: _Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return handle_torch_function(function, (*args, *kwargs.values()), *args, **kwargs)


def has_torch_function(arguments: Iterable[Any], /) -> bool:
    """Whether a call with these arguments would be overridden."""
    return _C._has_torch_function(tuple(arguments))


def has_torch_function_variadic(*arguments: Any) -> bool:
    """`has_torch_function`, with the arguments spelt out."""
    return _C._has_torch_function(arguments)


has_torch_function_unary = has_torch_function_variadic


def is_tensor_like(inp: object) -> bool:
    """Whether `inp` is a tensor, or takes over ops as one."""
    return hasattr(type(inp), "__torch_function__")


def wrap_torch_function(dispatcher: _Function) -> Callable[[_Function], _Function]:
    """A decorator that offers a function's calls to the arguments that `dispatcher` picks out."""

    def decorate(func: _Function) -> _Function:
        @functools.wraps(func)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            relevant = tuple(dispatcher(*args, **kwargs))
            if has_torch_function(relevant):
                return handle_torch_function(wrapper, relevant, *args, **kwargs)
            return func(*args, **kwargs)

        return wrapper

    return decorate


def _with_subclass(value: Any, cls: type[Tensor]) -> Any:
    if isinstance(value, Tensor):
        return value if isinstance(value, cls) else value.as_subclass(cls)
    if isinstance(value, tuple | list):
        return type(value)(_with_subclass(item, cls) for item in value)
    return value


def _call_keeping_subclass(
    cls: type[Tensor], func: _Function, types: Iterable[type], args: Any, kwargs: dict[str, Any]
) -> Any:
    if not all(issubclass(cls, other) for other in types):
        return NotImplemented
    return _with_subclass(_C._disabled_torch_function_impl(func, types, args, kwargs), cls)
