"""The functions that a checkpoint's pickle calls to make tensors.

Their names and the order of their parameters belong to the format.
"""

import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from glasstorch import _C, _types
from glasstorch._tensor import Tensor
from glasstorch._typed_storage import TypedStorage
from glasstorch.nn.parameter import Parameter
from glasstorch.storage import UntypedStorage

_T = TypeVar("_T")

# The storages of an old-format file that is being loaded, whose bytes come after the pickle.
unfilled: "weakref.WeakSet[UntypedStorage]" = weakref.WeakSet()


def _rebuild_tensor(storage: TypedStorage, offset: int, size: Any, stride: Any) -> Tensor:
    return _rebuild_tensor_v2(storage, offset, size, stride, False, None)


def _rebuild_tensor_v2(
    storage: TypedStorage,
    offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool,
    hooks: Any,
    pending: Any = None,
) -> Tensor:
    dtype = storage.dtype
    return _rebuild_tensor_v3(storage, offset, size, stride, requires_grad, hooks, dtype, pending)


def _rebuild_tensor_v3(
    storage: TypedStorage,
    offset: int,
    size: Any,
    stride: Any,
    requires_grad: bool,
    hooks: Any,
    dtype: _types.dtype,
    pending: Any = None,
) -> Tensor:
    """`hooks` is always empty. `pending` has the conjugation or negation that PyTorch put off."""
    if not isinstance(storage, TypedStorage | UntypedStorage):
        raise TypeError(f"a tensor needs a storage, not a {type(storage).__name__}")
    _check_layout(dtype, size, stride)
    tensor = storage.untyped()._tensor(dtype, size, stride, offset)
    if isinstance(pending, dict) and pending:
        if storage.untyped() in unfilled:
            raise NotImplementedError(
                "a conjugate view can be loaded only from the zip format; save it again in that"
            )
        # On the whole storage, since the tensor may repeat its elements any number of times.
        values = TypedStorage(wrap_storage=storage.untyped(), dtype=dtype)._elements()
        values = values.conj() if pending.get("conj") else values
        values = values.neg() if pending.get("neg") else values
        tensor = values.untyped_storage()._tensor(dtype, size, stride, offset)
    return tensor.requires_grad_() if requires_grad else tensor


def _check_layout(dtype: _types.dtype, size: Any, stride: Any) -> None:
    """The core checks the rest: signs, overflow, and that the elements lie within the storage."""
    _types.refuse_absent_dtype(dtype)
    if not (isinstance(size, tuple | list) and isinstance(stride, tuple | list)):
        raise TypeError("a tensor's sizes and strides must be tuples")


def _rebuild_meta_tensor_no_storage(
    dtype: _types.dtype, size: Any, stride: Any, requires_grad: bool
) -> Tensor:
    _check_layout(dtype, size, stride)
    return _C.empty_strided(size, stride, dtype=dtype, device="meta").requires_grad_(requires_grad)


def _rebuild_parameter(data: Tensor, requires_grad: bool, hooks: Any) -> Tensor:
    return Parameter(data, requires_grad)


def _rebuild_parameter_with_state(
    data: Tensor, requires_grad: bool, hooks: Any, state: Any
) -> Tensor:
    return set_state(_rebuild_parameter(data, requires_grad, hooks), state)


def _rebuild_from_type_v2(
    rebuild: Callable[..., Tensor], cls: type[Tensor], arguments: tuple[Any, ...], state: Any
) -> Tensor:
    """A tensor of a subclass, or with attributes."""
    if not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise TypeError("a tensor's class must be derived from Tensor")
    tensor = rebuild(*arguments)
    return set_state(_C._make_subclass(cls, tensor, tensor.requires_grad), state)


def _get_layout(name: str) -> _types.layout:
    layout = getattr(_types, str.removeprefix(name, "torch."))
    if not isinstance(layout, _types.layout):
        raise ValueError(f"{name} is not a layout")
    return layout


def set_state(target: _T, state: Any) -> _T:
    """Gives an object the state that was pickled with it, as pickle itself would."""
    if state is not None:
        getattr(type(target), "__setstate__", _set_attributes)(target, state)
    return target


def attributes_in(state: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The two parts of pickle's usual state: for an object's `__dict__`, and for its slots."""
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if not (isinstance(attributes, dict | None) and isinstance(slots, dict | None)):
        raise TypeError("an object's attributes must be in a dict")
    return attributes or {}, slots or {}


def _set_attributes(target: Any, state: Any) -> None:
    attributes, slots = attributes_in(state)
    if attributes:
        vars(target).update(attributes)
    for name, value in slots.items():
        setattr(target, name, value)


def set_tensor_state(tensor: Tensor, state: Any) -> None:
    """`Tensor.__setstate__`. Before PyTorch 0.4, a tensor was made empty and filled in this way."""
    match state:
        case (TypedStorage() as storage, offset, size, stride):
            tensor.data = _rebuild_tensor(storage, offset, size, stride)
        case (Tensor() as data, _, _, bool() as requires_grad, _):
            tensor.requires_grad_(False).data = data
            tensor.requires_grad_(requires_grad)
        case (bool() as requires_grad, _, _):
            tensor.requires_grad_(requires_grad)
        case _:
            _set_attributes(tensor, state)
