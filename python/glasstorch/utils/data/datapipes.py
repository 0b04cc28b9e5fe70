"""Data pipes: datasets that wrap one another, and can be chained as if they were methods."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from glasstorch._lazy import lazy_submodules
from glasstorch.utils.data.dataset import Dataset, IterableDataset

__all__ = ["IterDataPipe", "MapDataPipe", "functional_datapipe"]

T_co = TypeVar("T_co", covariant=True)
Pipe = TypeVar("Pipe", bound=type)


class _Chainable:
    functions: ClassVar[dict[str, Callable[..., Any]]]

    @classmethod
    def register_function(cls, function_name: str, function: Callable[..., Any]) -> None:
        """Make `pipe.function_name(...)` call `function(pipe, ...)`."""
        cls.functions[function_name] = function

    @classmethod
    def register_datapipe_as_function(cls, function_name: str, cls_to_register: type) -> None:
        """Make `pipe.function_name(...)` wrap the pipe in one of that class."""
        if function_name in cls.functions:
            raise ValueError(f"the name {function_name!r} is already taken by another data pipe")
        cls.register_function(function_name, cls_to_register)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in self.functions:
                raise AttributeError(
                    f"{type(self).__name__!r} object has no attribute {name!r}, and no data pipe "
                    "is registered under that name (glasstorch has no built-in ones)"
                )
            return functools.partial(self.functions[name], self)


class IterDataPipe(_Chainable, IterableDataset[T_co]):
    """A stream, with a method for each stream class that `functional_datapipe` has named."""

    functions: ClassVar[dict[str, Callable[..., Any]]] = {}


class MapDataPipe(_Chainable, Dataset[T_co]):
    """Samples by index, with a method for each such class that `functional_datapipe` has named."""

    functions: ClassVar[dict[str, Callable[..., Any]]] = {}


def functional_datapipe(name: str) -> Callable[[Pipe], Pipe]:
    """A class decorator, after which `source.name(...)` means `Class(source, ...)`."""

    def register(cls: Pipe) -> Pipe:
        if not issubclass(cls, _Chainable):
            raise TypeError(f"functional_datapipe needs a data pipe, not {cls.__name__}")
        cls.register_datapipe_as_function(name, cls)
        return cls

    return register


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
