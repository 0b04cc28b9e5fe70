"""Turns an object into a pickle that speaks of `torch`, and a list of the storages that it uses.

Note [Naming what cannot be imported]
Pickle writes a class's own name, after importing it to be sure, and the fast pickler has no hook to
change that. It does let us swap any object for an id. So our classes get an id: an integer whose
bytes are a random mark and then PyTorch's name. Each is afterwards rewritten as the GLOBAL
instruction for that name. This works with any `pickle_module`.
"""

import io
import os
import pickle
import pickletools
import re
from collections import OrderedDict
from types import FunctionType
from typing import Any

from glasstorch import _C, _types
from glasstorch._tensor import Tensor
from glasstorch._typed_storage import TypedStorage, _classes
from glasstorch.nn import RNNBase, TransformerEncoderLayer
from glasstorch.nn import functional as F
from glasstorch.nn.parameter import Parameter, is_lazy
from glasstorch.return_types import NamedResults
from glasstorch.serialization import names, rebuild
from glasstorch.serialization.locations import location_tag
from glasstorch.storage import UntypedStorage

_PLAIN = frozenset({int, float, str, bool, bytes, tuple, list, dict, type(None)})
_NAMED = (type, FunctionType, type(_C.relu), type(F.relu), _types._Constant)


class _Translation:
    """The part of a pickler that knows tensors. It is mixed with the pickler of a module."""

    def prepare(self, is_zip: bool) -> None:
        self._is_zip = is_zip
        self._mark = os.urandom(16)
        self._name_ids: dict[int, tuple[Any, int | None]] = {}
        # For each storage, its key and the one dtype under which the file holds it.
        self._stored: dict[UntypedStorage, tuple[str, TypedStorage]] = {}

    def persistent_id(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return None
        if isinstance(value, TypedStorage | UntypedStorage):
            return self._storage_id(value)
        if not isinstance(value, _NAMED) or isinstance(value, _types.layout):
            return None
        if id(value) not in self._name_ids:
            name = names.name_in_pytorch(value)
            text = name and self._mark + "{}\n{}\n".format(*name).encode()
            self._name_ids[id(value)] = value, int.from_bytes(text, "little") if text else None
        return self._name_ids[id(value)][1]

    def _store(self, storage: UntypedStorage, dtype: _types.dtype) -> tuple[str, TypedStorage]:
        if storage.device.type == "meta":
            raise NotImplementedError("a storage on the meta device has no data to save")
        if storage not in self._stored:
            if dtype not in _classes or storage.nbytes() % dtype.itemsize:
                dtype = _types.uint8
            typed = TypedStorage(wrap_storage=storage, dtype=dtype)
            self._stored[storage] = str(len(self._stored)), typed
        return self._stored[storage]

    def _storage_id(self, storage: TypedStorage | UntypedStorage) -> tuple[Any, ...]:
        key, typed = self._store(storage.untyped(), getattr(storage, "dtype", _types.uint8))
        if isinstance(storage, TypedStorage) and storage.dtype is not typed.dtype:
            raise RuntimeError(
                f"cannot save a storage of {storage.dtype} that the file holds as {typed.dtype}"
            )
        location = location_tag(storage.untyped())
        reference = ("storage", _classes[typed.dtype], key, location, typed.size())
        return reference if self._is_zip else (*reference, None)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            return self._reduce_tensor(value)
        if isinstance(value, _types.device):
            return _types.device, (value.type,) + (() if value.index is None else (value.index,))
        if isinstance(value, _types.Size):
            return _types.Size, (tuple(value),)
        if isinstance(value, _types.layout):
            return rebuild._get_layout, (str(value),)
        if isinstance(value, NamedResults):
            return type(value), (tuple(value),)
        if isinstance(value, RNNBase | TransformerEncoderLayer):
            return _with_what_pytorch_caches(value)
        inherited = getattr(super(), "reducer_override", None)
        return inherited(value) if inherited else NotImplemented

    def _reduce_tensor(self, tensor: Any) -> Any:
        cls: Any = type(tensor)
        if is_lazy(tensor):
            # Without the attributes, which PyTorch's tensors cannot take in that form.
            arguments = tensor.__reduce_ex__(2)[1]
            return cls, arguments if issubclass(cls, Parameter) else (*arguments, tensor.persistent)
        if cls.__reduce_ex__ not in (Tensor.__reduce_ex__, Parameter.__reduce_ex__):
            return NotImplemented
        is_custom = cls.__getstate__ is not object.__getstate__ or cls.__dict__.get("__slots__")
        state = tensor.__getstate__() if is_custom else tensor._attributes() or None
        if issubclass(cls, Parameter):
            arguments = (tensor.data, tensor.requires_grad, OrderedDict())
            if state is None:
                return rebuild._rebuild_parameter, arguments
            return rebuild._rebuild_parameter_with_state, (*arguments, state)
        function, arguments = self._reduce_elements(tensor)
        if cls is Tensor and state is None:
            return function, arguments
        return rebuild._rebuild_from_type_v2, (function, cls, arguments, state)

    def _reduce_elements(self, tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
        layout = (tuple(tensor.shape), tensor.stride(), tensor.requires_grad)
        if tensor.is_meta:
            return rebuild._rebuild_meta_tensor_no_storage, (tensor.dtype, *layout)
        storage, offset = tensor.untyped_storage(), tensor.storage_offset()
        storage._tensor(tensor.dtype, *layout[:2], offset)  # raises if the storage has shrunk
        _, typed = self._store(storage, tensor.dtype)
        arguments: tuple[Any, ...] = (typed, offset, *layout, OrderedDict())
        if typed.dtype is tensor.dtype:
            return rebuild._rebuild_tensor_v2, arguments
        return rebuild._rebuild_tensor_v3, (*arguments, tensor.dtype)


def _with_what_pytorch_caches(layer: Any) -> Any:
    """How to pickle a layer of which PyTorch's form has an attribute that ours does without."""
    recipe = layer.__reduce_ex__(2)
    if len(recipe) < 3 or not isinstance(recipe[2], dict):
        return recipe
    if isinstance(layer, RNNBase):
        cached: Any = {"_flat_weights": list(layer._flat_weights)}
    else:
        cached = {"activation_relu_or_gelu": {F.relu: 1, F.gelu: 2}.get(layer.activation, 0)}
    return *recipe[:2], recipe[2] | cached, *recipe[3:]


def pickled(
    value: object, pickle_module: Any, protocol: int | None, is_zip: bool
) -> tuple[bytes, list[TypedStorage]]:
    """The pickle of `value`, and its storages in the order of their keys."""
    protocol = pickle.DEFAULT_PROTOCOL if protocol is None else protocol
    if protocol in (0, 1):
        raise ValueError(f"save: pickle_protocol must be 2 or later, not {protocol}")
    stream = io.BytesIO()
    pickler = type("Pickler", (_Translation, pickle_module.Pickler), {})(stream, protocol=protocol)
    pickler.prepare(is_zip)
    pickler.dump(value)
    data = _with_names(stream.getvalue(), pickler._mark)
    if protocol not in (2, 3):
        data = pickletools.optimize(data)  # which measures the frames of these protocols anew
    return data, [storage for _, storage in pickler._stored.values()]


# What follows a mark: the two lines of a name, perhaps the start of a frame, and BINPERSID.
_AFTER_MARK = re.compile(rb"([^\n]*\n[^\n]*\n)(?:\x95.{8})?Q", re.DOTALL)


def _with_names(data: bytes, mark: bytes) -> bytes:
    """See Note [Naming what cannot be imported]."""
    pieces: list[bytes | memoryview] = []
    done = 0
    while (found := data.find(mark, done)) >= 0:
        name = _AFTER_MARK.match(data, found + len(mark))
        assert name is not None
        # The integer began two bytes before the mark, with LONG1 and its length.
        pieces += memoryview(data)[done : found - 2], pickle.GLOBAL, name[1]
        done = name.end()
    return b"".join([*pieces, memoryview(data)[done:]])
