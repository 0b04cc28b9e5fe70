"""Lets `__torch_function__` see a function that is written in Python as one call."""

import functools
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from glasstorch import _C


def make_overridable(owner: Any, names: Iterable[str]) -> None:
    """Wraps the named functions of a module or class. Other kinds of value stay as they are."""
    for name in list(names):
        function = getattr(owner, name)
        if isinstance(function, FunctionType):
            wrapper = functools.update_wrapper(_C._overridable(function), function)
            # Pickle finds it again by these.
            is_method = isinstance(owner, type)
            wrapper.__module__ = owner.__module__ if is_method else owner.__name__
            wrapper.__qualname__ = f"{owner.__qualname__}.{name}" if is_method else name
            wrapper.__name__ = name
            setattr(owner, name, wrapper)
