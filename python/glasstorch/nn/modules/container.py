"""Modules that hold other modules, or parameters, as a list or a dict does."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from itertools import groupby
from typing import Any, Self, SupportsIndex

from glasstorch import Tensor
from glasstorch.nn.modules.module import Module
from glasstorch.nn.parameter import Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


def _position(container: Any, index: SupportsIndex) -> int:
    """`index` counted from the front."""
    position, length = operator.index(index), len(container)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of range for {length} items")
    return position % length


def _numbered(modules: Iterable[Module]) -> dict[str, Module]:
    return {str(position): module for position, module in enumerate(modules)}


def _pairs(items: Any) -> list[tuple[str, Any]]:
    """The entries of a mapping, or of an iterable of pairs."""
    if isinstance(items, Mapping | _Keyed):
        return list(items.items())
    return [(key, value) for key, value in items]


class _ModuleSequence(Module):
    """Children addressed by position. Inserting or deleting renames them "0", "1" and so on."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def _name_at(self, index: SupportsIndex) -> str:
        return list(self._modules)[_position(self, index)]

    def _renumber(self, modules: list[Module]) -> None:
        self._modules = _numbered(modules)

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, self._name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self._modules.values())
        del modules[index]
        self._renumber(modules)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Add modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Add a module before position `index`."""
        self._check_value("_modules", str(index), module)
        modules = list(self._modules.values())
        modules.insert(index if index == len(self) else _position(self, index), module)
        self._renumber(modules)
        return self

    def pop(self, key: int | slice) -> Any:
        """Remove and return what is at a position or in a slice."""
        removed = self[key]
        del self[key]
        return removed

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._with_children(list(self._modules.items())[index])
        return self._modules[self._name_at(index)]

    def _with_children(self, children: list[tuple[str, Module]]) -> Self:
        raise NotImplementedError


class Sequential(_ModuleSequence):
    """Calls its modules in order, each on the last one's result. An OrderedDict names them."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        is_named = len(args) == 1 and isinstance(args[0], OrderedDict)
        for name, module in args[0].items() if is_named else _numbered(args).items():
            self.add_module(name, module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def _with_children(self, children: list[tuple[str, Module]]) -> Self:
        return type(self)(OrderedDict(children))

    def __add__(self, other: Sequential) -> Sequential:
        if not isinstance(other, Sequential):
            raise ValueError(f"only a Sequential can be added to one, not {type(other).__name__}")
        return Sequential(*self, *other)

    def _repeated(self, count: int) -> list[Module]:
        if operator.index(count) <= 0:
            raise ValueError(
                f"a Sequential can be repeated a positive number of times, not {count}"
            )
        return list(self) * count

    def __mul__(self, count: int) -> Sequential:
        return Sequential(*self._repeated(count))

    __rmul__ = __mul__

    def __imul__(self, count: int) -> Self:
        return self.extend(self._repeated(count)[len(self) :])


class ModuleList(_ModuleSequence):
    """A list whose modules are registered as children."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            _ModuleSequence.extend(self, modules)

    def _name_at(self, index: SupportsIndex) -> str:
        return str(_position(self, index))

    def _with_children(self, children: list[tuple[str, Module]]) -> Self:
        return type(self)([module for _, module in children])

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_lines(self) -> list[str]:
        """Neighbours that print alike share a line."""
        lines, first = [], 0
        for text, run in groupby(map(repr, self)):
            count = len(list(run))
            last = first + count - 1
            lines.append(
                f"({first}-{last}): {count} x {text}" if count > 1 else f"({first}): {text}"
            )
            first += count
        return lines


class _Keyed(Module):
    """What the two dicts share, written over their item access and `keys`."""

    keys: Callable[..., KeysView[str]]
    __getitem__: Callable[..., Any]
    __setitem__: Callable[..., None]
    __delitem__: Callable[..., None]

    def __len__(self) -> int:
        return len(self.keys())

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, key: str) -> bool:
        return key in self.keys()

    def update(self, entries: Any) -> None:
        """Add or replace the entries of a mapping, or of an iterable of pairs."""
        for key, value in _pairs(entries):
            self[key] = value

    def pop(self, key: str) -> Any:
        """Remove and return a value."""
        value = self[key]
        del self[key]
        return value

    def clear(self) -> None:
        """Remove every entry."""
        for key in list(self):
            del self[key]


class ModuleDict(_Keyed):
    """A dict whose modules are registered as children, in the order they were added."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(() if modules is None else modules)

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._modules.keys()

    def values(self) -> ValuesView[Module]:
        """The modules."""
        return self._modules.values()

    def items(self) -> ItemsView[str, Module]:
        """The names with their modules."""
        return self._modules.items()


def _as_parameter(value: Any) -> Any:
    is_plain_tensor = isinstance(value, Tensor) and not isinstance(value, Parameter)
    return Parameter(value) if is_plain_tensor else value


def _describe(key: object, value: object, kind: Any) -> str:
    if not isinstance(value, Tensor):
        return f"  ({key}): Object of type: {type(value).__name__}"
    noun = "Parameter" if isinstance(value, Parameter) else "Tensor"
    return (
        f"  ({key}): {noun} containing: [{kind(value)} of size {'x'.join(map(str, value.shape))}]"
    )


class ParameterList(Module):
    """A list whose tensors become parameters. Other values are kept as they are."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(_position(self, index)))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(_position(self, index)), _as_parameter(value))

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def append(self, value: Any) -> Self:
        """Add a value at the end."""
        setattr(self, str(self._size), _as_parameter(value))
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Add values at the end."""
        if isinstance(values, Tensor):
            raise TypeError("ParameterList.extend takes several values, not one Tensor")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return "\n".join(
            _describe(*entry, lambda tensor: tensor.dtype) for entry in enumerate(self)
        )


class ParameterDict(_Keyed):
    """A dict whose tensors become parameters. A plain dict's entries are added in sorted order."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        setattr(self, key, _as_parameter(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __or__(self, other: ParameterDict) -> ParameterDict:
        return ParameterDict(self.items()).__ior__(other)

    def __ror__(self, other: ParameterDict) -> ParameterDict:
        return ParameterDict(other).__ior__(self)

    def __ior__(self, other: ParameterDict) -> Self:
        self.update(other)
        return self

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        """The values."""
        return (self[key] for key in self)

    def items(self) -> Iterator[tuple[str, Any]]:
        """The names with their values."""
        return ((key, self[key]) for key in self)

    def get(self, key: str, default: Any = None) -> Any:
        """The value for `key`, or `default` if there is none."""
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The value for `key`, after storing `default` if there was none."""
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, parameters: Any) -> None:
        """Add or replace the entries of a mapping, or of an iterable of pairs."""
        entries = _pairs(parameters)
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            entries.sort(key=operator.itemgetter(0))
        super().update(entries)

    def popitem(self) -> tuple[str, Any]:
        """Remove and return the last entry."""
        if not self._keys:
            raise KeyError("popitem(): the ParameterDict is empty")
        key = next(reversed(self))
        return key, self.pop(key)

    def copy(self) -> ParameterDict:
        """Another dict of the same parameters."""
        return ParameterDict(self.items())

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        """A new dict in which each key has `default`."""
        return ParameterDict((key, default) for key in keys)

    def extra_repr(self) -> str:
        return "\n".join(_describe(*entry, lambda tensor: tensor.type()) for entry in self.items())
