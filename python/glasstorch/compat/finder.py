"""Turns the rows of missing.py and answers.py into modules and names, when they are first used."""

import functools
import re
from collections.abc import Iterator
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

import glasstorch
from glasstorch._lazy import lazy_submodules
from glasstorch._tensor_refusals import MISSING_METHODS
from glasstorch.compat.answers import ANSWERS, Elsewhere
from glasstorch.compat.missing import ERRORS, MISSING

__all__ = ["Placeholder", "is_placeholder", "placeholders"]


class Placeholder:
    """A name whose feature is missing. Calling it, or a class derived from it, raises."""

    _name: str
    _feature: str

    def __new__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        error = ERRORS.get(cls._feature, NotImplementedError)
        raise error(f"{cls._name} is not implemented: glasstorch lacks {cls._feature}")

    def __init_subclass__(cls, **options: Any) -> None:
        """Takes whatever keywords a program's class statement has for the real base."""

    def __class_getitem__(cls, parameters: Any) -> type:
        return cls


def is_placeholder(value: object) -> bool:
    """Whether `value` stands in for something that is missing."""
    return isinstance(value, type) and issubclass(value, Placeholder)


def _rows() -> Iterator[tuple[str, str, str, list[str]]]:
    """The feature, module, name and members of each placeholder."""
    for feature, modules in MISSING.items():
        for module, text in modules.items():
            for name, members in re.findall(r"(\w+)(?:\(([^)]*)\))?", text):
                yield feature, module, name, members.split()


def _joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


def placeholders() -> dict[str, list[str]]:
    """The full names of all placeholders, by the feature that is missing."""
    found: dict[str, list[str]] = {}
    for feature, module, name, _ in _rows():
        found.setdefault(feature, []).append(_joined("torch", module, name))
    for feature, methods in MISSING_METHODS.items():
        found.setdefault(feature, []).extend(f"Tensor.{name}" for name in methods.split())
    return found


def _placeholder(module: str, name: str, feature: str, members: list[str]) -> type:
    attributes = {
        "__module__": _joined("glasstorch", module),
        "__qualname__": name,
        "__doc__": f"A placeholder: glasstorch lacks {feature}.",
        "_name": _joined("torch", module, name),
        "_feature": feature,
        **{each: _placeholder(module, f"{name}.{each}", feature, []) for each in members},
    }
    return type(name.rpartition(".")[2], (Placeholder,), attributes)


@functools.cache
def _contents() -> dict[str, dict[str, Any]]:
    """For each module in the tables, and each package above one, a recipe for each name."""
    contents: dict[str, dict[str, Any]] = {}
    for path in [*ANSWERS, *(module for modules in MISSING.values() for module in modules)]:
        parts = path.split(".")
        for length in range(len(parts) + 1):
            contents.setdefault(_joined("glasstorch", *parts[:length]), {})
    homes: dict[tuple[str, str], str] = {}
    for feature, module, name, members in _rows():
        home = homes.setdefault((feature, name), module) if name[0].isupper() else module
        recipe = functools.partial(_placeholder, module, name, feature, members)
        contents[_joined("glasstorch", module)][name] = (
            recipe if home == module else Elsewhere(_joined(home, name))
        )
    for module, answers in ANSWERS.items():
        contents[_joined("glasstorch", module)].update(answers)
    return contents


def names_in(module: str) -> list[str]:
    """The names that the tables give to a module."""
    return list(_contents().get(module, ()))


def make(module: str, name: str) -> Any:
    """The value of one of those names."""
    recipe = _contents()[module][name]
    if isinstance(recipe, Elsewhere):
        return functools.reduce(getattr, recipe.split("."), glasstorch)
    return recipe() if isinstance(recipe, functools.partial) else recipe


class _TableLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        public = [each for each in names_in(name) if not each.startswith("_")]
        vars(module).update(__getattr__=lazy_submodules(name), __all__=public)


def find_spec(name: str) -> ModuleSpec | None:
    """How to load a module that exists only in the tables."""
    return ModuleSpec(name, _TableLoader(), is_package=True) if name in _contents() else None
