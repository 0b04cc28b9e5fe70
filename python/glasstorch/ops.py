"""Ops by qualified name: `ops.aten.add` for the built-in ones, `ops.mine.scale` for custom ones."""

from typing import Any

from glasstorch import _C


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        op = getattr(_C, name, None) if self._name == "aten" else None
        if not isinstance(op, type(_C.add)):
            raise AttributeError(f"there is no op {self._name}::{name}")
        return op


def __getattr__(name: str) -> _Namespace:
    if name.startswith("__"):
        raise AttributeError(name)
    return globals().setdefault(name, _Namespace(name))  # type: ignore[no-any-return]
