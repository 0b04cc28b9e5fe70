"""The named tuples that ops with several results return, such as `max`'s values and indices."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any


class NamedResults(tuple[Any, ...]):
    """A tuple whose items are attributes too."""

    __slots__ = ()
    __match_args__: tuple[str, ...] = ()

    def __repr__(self) -> str:
        fields = zip(self.__match_args__, self, strict=True)
        items = ",\n".join(f"{name}={value!r}" for name, value in fields)
        return f"torch.return_types.{type(self).__name__}(\n{items})"

    def __reduce__(self) -> tuple[Any, ...]:
        return named_results, (type(self).__name__, self.__match_args__, tuple(self))


_classes: dict[str, type[NamedResults]] = {}


def named_results(op: str, names: Sequence[str], values: Iterable[Any]) -> NamedResults:
    """The results of `op`, in its own class."""
    if op not in _classes:
        fields = {name: property(operator.itemgetter(index)) for index, name in enumerate(names)}
        members = {"__slots__": (), "__match_args__": tuple(names), **fields}
        _classes[op] = globals()[op] = type(op, (NamedResults,), members)
    return _classes[op](values)


def __getattr__(name: str) -> type[NamedResults]:
    """The commonest classes, for annotations that name one before its op has run."""
    if name not in ("cummax", "cummin", "kthvalue", "max", "median", "min", "mode", "sort", "topk"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return type(named_results(name, ("values", "indices"), ()))
