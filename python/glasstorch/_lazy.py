"""Imports a package's modules when they are first used, which keeps `import glasstorch` quick."""

import importlib
from collections.abc import Callable
from types import ModuleType


def lazy_submodules(package: str) -> Callable[[str], ModuleType]:
    """A module-level `__getattr__` for `package`."""

    def find(name: str) -> ModuleType:
        module = f"{package}.{name}"
        try:
            if not name.startswith("__"):
                return importlib.import_module(module)
        except ModuleNotFoundError as error:
            if error.name != module:
                raise
        raise AttributeError(f"module '{package}' has no attribute '{name}'")

    return find
