"""Makes `torch` another name for `glasstorch` in this process and in its multiprocessing children.

`torch.x.y` and `glasstorch.x.y` are one module object, imported once under its real name.
"""

from __future__ import annotations

import importlib
import importlib.util
import multiprocessing
import multiprocessing.spawn
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import glasstorch

__all__ = ["install"]


def _is_within(name: str, package: str) -> bool:
    return name.partition(".")[0] == package


class _AliasFinder:
    """Finds and loads `torch.*`, and answers for the `torch` distribution."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not _is_within(name, "torch"):
            return None
        real = importlib.util.find_spec("glass" + name)
        if real is None:
            # Later finders search our folders, but an editable PyTorch's would answer by name.
            if any(finder.find_spec(name, path) for finder in sys.meta_path if finder is not self):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return None
        spec = ModuleSpec(name, self, origin=real.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = real.submodule_search_locations
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make a blank module, which `exec_module` throws away."""

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module("glass" + module.__name__)
        # Alias all that is loaded, not only this module. A later first import of a submodule would
        # bind it in its package, over a function of the same name such as nn.utils.weight_norm.
        for name, loaded in list(sys.modules.items()):
            if _is_within(name, "glasstorch"):
                sys.modules[name.removeprefix("glass")] = loaded

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        """What `importlib.metadata` asks each finder."""
        if (getattr(context, "name", None) or "torch").lower() == "torch":
            yield _distribution()


def _distribution() -> Any:
    from importlib.metadata import Distribution

    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {glasstorch.__version__}\n",
        "top_level.txt": "torch\n",
    }

    class AliasDistribution(Distribution):
        def read_text(self, filename: str) -> str | None:
            return files.get(filename)

        def locate_file(self, path: Any) -> Any:
            return Path(glasstorch.__file__).parent.parent / path

    return AliasDistribution()


class _InstallWhenUnpickled:
    def __reduce__(self) -> tuple[Any, ...]:
        return install, ()


def _extend_to_children() -> None:
    """A child that is not forked unpickles some set-up data before it imports the program."""
    describe_parent = multiprocessing.spawn.get_preparation_data

    def with_alias(name: str) -> dict[str, Any]:
        return {**describe_parent(name), "glasstorch_alias": _InstallWhenUnpickled()}

    multiprocessing.spawn.get_preparation_data = with_alias
    # By default the fork server imports the program, before any such data arrives.
    multiprocessing.set_forkserver_preload(["glasstorch"])


def install() -> None:
    """From now on, `import torch` gives glasstorch. Calling it again changes nothing."""
    if any(isinstance(finder, _AliasFinder) for finder in sys.meta_path):
        return
    if "torch" in sys.modules:
        raise RuntimeError("cannot make torch mean glasstorch: PyTorch is already imported")
    sys.meta_path.insert(0, _AliasFinder())
    _extend_to_children()
