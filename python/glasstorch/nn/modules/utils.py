"""Small helpers for writing layers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import glasstorch
from glasstorch.nn.common_types import Device, DType
from glasstorch.nn.parameter import Parameter

__all__ = ["consume_prefix_in_state_dict_if_present"]


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    """A function that repeats one value `n` times, and makes a tuple of several."""

    def expand(x: Any) -> tuple[Any, ...]:
        return tuple(x) if isinstance(x, Iterable) else (x,) * n

    expand.__name__ = expand.__qualname__ = name
    return expand


_single = _ntuple(1, "_single")
_pair = _ntuple(2, "_pair")
_triple = _ntuple(3, "_triple")
_quadruple = _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Sequence[int], n: int) -> tuple[int, ...]:
    """Turn a padding for each dimension into the order that `F.pad` takes."""
    return sum(((value,) * n for value in reversed(t)), ())


def empty_parameter(shape: Sequence[int], device: Device, dtype: DType) -> Parameter:
    """A parameter whose values `reset_parameters` has yet to choose."""
    return Parameter(glasstorch.empty(tuple(shape), device=device, dtype=dtype))


def settings(module: object, *names: str) -> str:
    """`name=value, ...` for `extra_repr`."""
    return ", ".join(f"{name}={getattr(module, name)}" for name in names)


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Remove `prefix`, such as DataParallel's "module.", from the keys that have it."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        state_dict[key.removeprefix(prefix)] = state_dict.pop(key)
    metadata = getattr(state_dict, "_metadata", {})
    for path in [path for path in metadata if path and f"{path}.".startswith(prefix)]:
        metadata[path[len(prefix) :]] = metadata.pop(path)
