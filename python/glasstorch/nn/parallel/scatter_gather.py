"""Splits nested arguments among devices, and joins the results. Every device is the CPU."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from glasstorch import _C, _types
from glasstorch._tensor import Tensor


def _check_devices(devices: Iterable[Any]) -> None:
    for device in devices:
        if device not in (None, -1):
            _types.usable_device(device)


def _rebuilt(like: Any, items: Iterable[Any]) -> Any:
    if isinstance(like, Mapping):
        return type(like)(zip(like, items, strict=True))  # type: ignore[call-arg]
    return like._make(items) if hasattr(like, "_make") else type(like)(items)


def scatter(inputs: Any, target_gpus: Sequence[Any], dim: int = 0) -> Any:
    """A copy of `inputs` for each device, with a chunk of each tensor and all of anything else."""
    _check_devices(target_gpus)
    if isinstance(inputs, Tensor):
        return inputs.chunk(len(target_gpus), dim)
    if not isinstance(inputs, tuple | list | dict) or not inputs:
        return [inputs] * len(target_gpus)
    items = inputs.values() if isinstance(inputs, dict) else inputs
    shares = zip(*(scatter(item, target_gpus, dim) for item in items), strict=False)
    return [_rebuilt(inputs, share) for share in shares]


def scatter_kwargs(
    inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, target_gpus: Sequence[Any], dim: int = 0
) -> tuple[tuple[Any, ...], tuple[dict[str, Any], ...]]:
    """`scatter` for the positional and the keyword arguments of a call."""
    positional, keywords = zip(*scatter((inputs, kwargs or {}), target_gpus, dim), strict=True)
    return positional, keywords


def gather(outputs: Sequence[Any], target_device: Any, dim: int = 0) -> Any:
    """Joins the corresponding tensors in the nested results of each device."""
    _check_devices([target_device])
    first = outputs[0]
    if first is None:
        return None
    if isinstance(first, Tensor):
        return _C.stack(outputs) if first.ndim == 0 else _C.cat(outputs, dim)
    if any(len(output) != len(first) for output in outputs):
        raise ValueError("gather: the results differ in their number of items")
    keys = first if isinstance(first, Mapping) else range(len(first))
    return _rebuilt(first, (gather([out[key] for out in outputs], -1, dim) for key in keys))
