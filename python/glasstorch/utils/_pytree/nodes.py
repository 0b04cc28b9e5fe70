"""Which classes are containers, and how each is taken apart and put together."""

import dataclasses
from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from glasstorch._types import Size
from glasstorch.return_types import NamedResults

__all__ = [
    "SUPPORTED_NODES", "Context", "GetAttrKey", "KeyEntry", "KeyPath", "MappingKey", "NodeDef",
    "PyTree", "SequenceKey", "_deregister_pytree_node", "_dict_flatten",
    "_dict_flatten_with_keys", "_dict_unflatten", "_register_pytree_node", "is_namedtuple_instance",
    "key_get", "keystr", "register_dataclass", "register_pytree_node",
]  # fmt: skip

PyTree: TypeAlias = Any
Context: TypeAlias = Any  # what a container needs, besides its children, to be rebuilt
_Flatten = Callable[[Any], tuple[Sequence[Any], Context]]
_Unflatten = Callable[[Any, Context], Any]


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    """A step to the item at a position."""

    idx: int

    def __str__(self) -> str:
        return f"[{self.idx!r}]"

    def get(self, sequence: Any) -> Any:
        """Takes the step."""
        return sequence[self.idx]


@dataclasses.dataclass(frozen=True)
class MappingKey:
    """A step to the item under a key."""

    key: Any

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        """Takes the step."""
        return mapping[self.key]


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    """A step to an attribute."""

    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, obj: Any) -> Any:
        """Takes the step."""
        return getattr(obj, self.name)


KeyEntry: TypeAlias = SequenceKey | MappingKey | GetAttrKey
KeyPath: TypeAlias = tuple[KeyEntry, ...]


def keystr(kp: KeyPath) -> str:
    """A path as Python would spell it, such as "['a'][0]"."""
    return "".join(map(str, kp))


def key_get(obj: PyTree, kp: KeyPath) -> Any:
    """What lies at the end of a path."""
    for step in kp:
        obj = step.get(obj)
    return obj


class NodeDef(NamedTuple):
    """How one class of container is handled."""

    type: Any
    flatten_fn: _Flatten
    unflatten_fn: _Unflatten
    flatten_with_keys_fn: _Flatten | None


SUPPORTED_NODES: dict[Any, NodeDef] = {}


def register_pytree_node(
    cls: type,
    flatten_fn: _Flatten,
    unflatten_fn: _Unflatten,
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: Any = None,
    from_dumpable_context: Any = None,
    flatten_with_keys_fn: _Flatten | None = None,
) -> None:
    """Makes `cls` a container. `flatten_fn` gives (children, context); `unflatten_fn` undoes it.

    The serialization options concern exported graphs alone.
    """
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is already registered as pytree node")
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn)


_register_pytree_node = register_pytree_node


def _deregister_pytree_node(cls: type) -> None:
    del SUPPORTED_NODES[cls]


def _register(
    cls: Any, flatten: _Flatten, unflatten: _Unflatten, keys: Callable[[Any], Iterable[KeyEntry]]
) -> None:
    def with_keys(node: Any) -> tuple[list[Any], Context]:
        children, context = flatten(node)
        return list(zip(keys(node), children, strict=True)), context

    register_pytree_node(cls, flatten, unflatten, flatten_with_keys_fn=with_keys)


def register_dataclass(cls: type, *, serialized_type_name: str | None = None) -> None:
    """Makes a dataclass a container of those of its fields that are not None."""
    fields = [field.name for field in dataclasses.fields(cls) if field.init]

    def present(node: Any) -> list[str]:
        return [name for name in fields if getattr(node, name) is not None]

    def flatten(node: Any) -> tuple[list[Any], Context]:
        names = present(node)
        absent = [name for name in fields if name not in names]
        return [getattr(node, name) for name in names], [names, absent]

    def unflatten(values: Iterable[Any], context: Context) -> Any:
        return cls(**_dict_unflatten(values, context[0]), **dict.fromkeys(context[1]))

    _register(cls, flatten, unflatten, lambda node: map(GetAttrKey, present(node)))


def is_namedtuple_instance(obj: object) -> bool:
    """Whether `obj` is of a class that `namedtuple` made."""
    return isinstance(obj, tuple) and hasattr(obj, "_fields") and hasattr(obj, "_make")


def node_type(tree: PyTree) -> Any:
    """The key of the tree's root in SUPPORTED_NODES, or None if it is a leaf."""
    cls = type(tree)
    if cls not in SUPPORTED_NODES and isinstance(tree, NamedResults):
        _register_sequence(cls)  # an op's class of results is made at its first call
    if cls in SUPPORTED_NODES:
        return cls
    return namedtuple if is_namedtuple_instance(tree) else None


def _dict_flatten(d: dict[Any, Any]) -> tuple[list[Any], Context]:
    return list(d.values()), list(d)


def _dict_flatten_with_keys(d: dict[Any, Any]) -> tuple[list[tuple[KeyEntry, Any]], Context]:
    return [(MappingKey(key), value) for key, value in d.items()], list(d)


def _dict_unflatten(values: Iterable[Any], context: Context) -> dict[Any, Any]:
    return dict(zip(context, values, strict=True))


def _positions(node: Sequence[Any]) -> Iterable[KeyEntry]:
    return map(SequenceKey, range(len(node)))


def _keys(node: dict[Any, Any]) -> Iterable[KeyEntry]:
    return map(MappingKey, node)


def _register_sequence(cls: type) -> None:
    _register(cls, lambda node: (list(node), None), lambda values, _: cls(values), _positions)


_register_sequence(tuple)
_register_sequence(list)
_register_sequence(Size)
_register(deque, lambda node: (list(node), node.maxlen), deque, _positions)
_register(dict, _dict_flatten, _dict_unflatten, _keys)
_register(OrderedDict, _dict_flatten, lambda *parts: OrderedDict(_dict_unflatten(*parts)), _keys)
_register(
    defaultdict,
    lambda node: (list(node.values()), [node.default_factory, list(node)]),
    lambda values, context: defaultdict(context[0], _dict_unflatten(values, context[1])),
    _keys,
)
_register(
    namedtuple,
    lambda node: (list(node), type(node)),
    lambda values, cls: cls(*values),
    lambda node: map(GetAttrKey, node._fields),
)
