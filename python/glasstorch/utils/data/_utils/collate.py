"""Turning samples, which may be nested containers, into batches of tensors."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import glasstorch
from glasstorch import Tensor


def _is_numpy(value: object, *kinds: str) -> bool:
    """Whether `value` has one of NumPy's types. It cannot if nobody has imported NumPy."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, tuple(getattr(numpy, kind) for kind in kinds))


def _holds_numbers(array: Any) -> bool:
    return array.dtype.kind not in "SUO"


def _mapping_like(model: Mapping[Any, Any], entries: dict[Any, Any]) -> Any:
    """`entries` in the model's type if that can be built, and otherwise as they are."""
    try:
        if not isinstance(model, MutableMapping):
            return type(model)(entries)  # type: ignore[call-arg]
        twin = copy.copy(model)  # A copy keeps attributes, such as a default factory.
        twin.update(entries)
    except TypeError:
        return entries
    return twin


def _sequence_like(model: Sequence[Any], items: list[Any]) -> Any:
    """`items` in the model's type if that can be built. A plain tuple becomes a list."""
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    try:
        if not isinstance(model, MutableSequence):
            return type(model)(items)  # type: ignore[call-arg]
        twin = copy.copy(model)
        for position, item in enumerate(items):
            twin[position] = item
    except TypeError:
        return items
    return twin


def default_convert(data: Any) -> Any:
    """One sample with each NumPy array or number in it turned into a tensor."""
    if isinstance(data, str | bytes):
        return data
    if _is_numpy(data, "ndarray", "number", "bool_"):
        return glasstorch.as_tensor(data) if _holds_numbers(data) else data
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


def default_collate(batch: Any) -> Any:
    """Samples of one structure as that structure of batches. Strings stay a list of strings."""
    first = batch[0]
    if isinstance(first, Tensor):
        return glasstorch.stack(batch)
    if isinstance(first, str | bytes):
        return batch
    if _is_numpy(first, "number", "bool_"):
        return glasstorch.as_tensor(sys.modules["numpy"].array(batch))
    if isinstance(first, int | float):
        return glasstorch.tensor(
            batch, dtype=glasstorch.float64 if isinstance(first, float) else None
        )
    if _is_numpy(first, "ndarray") and _holds_numbers(first):
        return glasstorch.stack([glasstorch.as_tensor(array) for array in batch])
    if isinstance(first, Mapping):
        columns = {key: default_collate([sample[key] for sample in batch]) for key in first}
        return _mapping_like(first, columns)
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(
                "each element in list of batch should be of equal size, "
                f"got sizes {sorted(lengths)}"
            )
        return _sequence_like(
            first, [default_collate(column) for column in zip(*batch, strict=True)]
        )
    found = f"an array of {first.dtype}" if _is_numpy(first, "ndarray") else type(first)
    raise TypeError(
        "default_collate: batch must contain tensors, numpy arrays, numbers, "
        f"dicts or lists; found {found}"
    )
