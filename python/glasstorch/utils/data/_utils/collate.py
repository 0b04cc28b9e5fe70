"""Turning samples, which may be nested containers, into batches of tensors."""

from __future__ import annotations

import copy
import re
import sys
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import glasstorch
from glasstorch import Tensor

# For each type, or tuple of types, what makes a batch of its instances.
Rules = dict[Any, Callable[..., Any]]

# Programs that write a collate function of their own import these two.
np_str_obj_array_pattern = re.compile("[OSUa]")
default_collate_err_msg_format = (
    "default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; found {}"
)


class _NumpyTypes(type):
    """Stands for some of NumPy's types without importing it. Until it is, they have no instance."""

    names: tuple[str, ...]

    def __instancecheck__(cls, value: object) -> bool:
        numpy = sys.modules.get("numpy")
        return numpy is not None and any(isinstance(value, getattr(numpy, n)) for n in cls.names)


_Array = _NumpyTypes("_Array", (), {"names": ("ndarray",)})
_Scalar = _NumpyTypes("_Scalar", (), {"names": ("number", "bool_")})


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
    if isinstance(data, (_Array, _Scalar)):
        return glasstorch.as_tensor(data) if _holds_numbers(data) else data
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


def collate_tensor_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Tensor:
    """Tensors, stacked."""
    return glasstorch.stack(batch)


def collate_numpy_array_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Any:
    """Arrays, by the rule for tensors."""
    if not _holds_numbers(batch[0]):
        raise TypeError(default_collate_err_msg_format.format(f"an array of {batch[0].dtype}"))
    return collate([glasstorch.as_tensor(array) for array in batch], collate_fn_map=collate_fn_map)


def collate_numpy_scalar_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Tensor:
    """NumPy's numbers, in their own dtype."""
    return glasstorch.as_tensor(sys.modules["numpy"].array(batch))


def collate_float_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Tensor:
    """Python's floats, with all their precision."""
    return glasstorch.tensor(batch, dtype=glasstorch.float64)


def collate_int_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Tensor:
    """Integers or bools."""
    return glasstorch.tensor(batch)


def collate_str_fn(batch: Any, *, collate_fn_map: Rules | None = None) -> Any:
    """Strings, as they are."""
    return batch


default_collate_fn_map: Rules = {
    Tensor: collate_tensor_fn,
    _Array: collate_numpy_array_fn,
    _Scalar: collate_numpy_scalar_fn,
    float: collate_float_fn,
    int: collate_int_fn,
    str: collate_str_fn,
    bytes: collate_str_fn,
}


def collate(batch: Any, *, collate_fn_map: Rules | None = None) -> Any:
    """Samples of one structure as that structure of batches, with a rule for each kind of leaf.

    The rule for a sample's very type wins, and otherwise the first for one of its bases.
    """
    first, rules = batch[0], collate_fn_map or {}
    inherited = (rule for kind, rule in rules.items() if isinstance(first, kind))
    if rule := rules.get(type(first)) or next(inherited, None):
        return rule(batch, collate_fn_map=rules)
    if isinstance(first, Mapping):
        columns = {key: collate([row[key] for row in batch], collate_fn_map=rules) for key in first}
        return _mapping_like(first, columns)
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(
                "each element in list of batch should be of equal size, "
                f"got sizes {sorted(lengths)}"
            )
        transposed = zip(*batch, strict=True)
        return _sequence_like(first, [collate(each, collate_fn_map=rules) for each in transposed])
    raise TypeError(default_collate_err_msg_format.format(type(first)))


def default_collate(batch: Any) -> Any:
    """`collate` by `default_collate_fn_map`: numbers and arrays become tensors, strings stay."""
    return collate(batch, collate_fn_map=default_collate_fn_map)
