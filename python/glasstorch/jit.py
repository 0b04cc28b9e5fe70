"""TorchScript is retired. Its decorators return their argument, which runs as plain Python."""

from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")


def script(obj: _T) -> _T:
    """The function or module itself."""
    return obj


export = unused = script


def ignore(drop: Any = False) -> Callable[..., Any]:
    """Marks a function as plain Python, which all are. It works with or without a call."""
    return drop if callable(drop) else script


def is_scripting() -> bool:
    """Whether TorchScript is running this code."""
    return False


is_tracing = is_scripting
