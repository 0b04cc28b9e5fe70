"""The nodes of the backward graph, and the hooks on nodes and tensors."""

import functools
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from glasstorch import _C
from glasstorch._tensor import Tensor
from glasstorch.autograd.saved_tensors import save_on_cpu, saved_tensors_hooks
from glasstorch.utils.hooks import RemovableHandle

__all__ = ["Node", "save_on_cpu", "saved_tensors_hooks"]

_Hook = Callable[..., Any]
_Grads = tuple[Any, ...]


def _add_hook(hooks: dict[int, _Hook], hook: _Hook) -> RemovableHandle:
    handle = RemovableHandle(hooks)
    hooks[handle.id] = hook
    return handle


def _replacement(old: Any, new: Any) -> Any:
    """Checks a gradient that a hook has returned."""
    if new is not None and not isinstance(new, Tensor):
        raise TypeError(f"a hook must return a Tensor or None, not {type(new).__name__}")
    if old is not None and new is not None:
        before, after = ((list(grad.shape), grad.dtype, grad.device.type) for grad in (old, new))
        if before != after:
            raise RuntimeError(f"a hook has changed a gradient from {before} to {after}")
    return new


def _through_hooks(hooks: dict[int, _Hook] | None, grad: Any) -> Any:
    """A tensor's gradient, after each of its hooks."""
    for hook in tuple(hooks.values()) if hooks else ():
        result = _replacement(grad, hook(grad))
        grad = grad if result is None else result
    return grad


def _all_through_hooks(hooks: dict[int, _Hook], grads: _Grads, *extra: _Grads) -> _Grads:
    """A node's gradients, after each of its hooks."""
    for hook in tuple(hooks.values()):
        result = hook(grads, *extra)
        if result is not None:
            if len(result) != len(grads):
                raise RuntimeError(f"a hook returned {len(result)} gradients for {len(grads)}")
            grads = tuple(map(_replacement, grads, result))
    return grads


class Node(_C.NodeBase):
    """One step of a backward pass: the `grad_fn` of a tensor."""

    __slots__ = ()

    def name(self) -> str:
        """The name of the node, such as 'AddBackward0'."""
        return _C._node_name(self)

    @property
    def next_functions(self) -> tuple[tuple["Node | None", int], ...]:
        """For each input, the node that its gradient goes to, and which result of that it is."""
        return _C._node_edges(self)

    @property
    def metadata(self) -> dict[str, Any]:
        """A dictionary for the user's own notes."""
        return vars(self).setdefault("_metadata", {})  # type: ignore[no-any-return]

    def _sequence_nr(self) -> int:
        return _C._node_sequence(self)

    def register_prehook(self, fn: _Hook) -> RemovableHandle:
        """Calls `fn(grad_outputs)` before this node runs. It may return other ones."""
        return _add_hook(self._hooks("before"), fn)

    def register_hook(self, fn: _Hook) -> RemovableHandle:
        """Calls `fn(grad_inputs, grad_outputs)` after this node. It may replace the first."""
        return _add_hook(self._hooks("after"), fn)

    def _hooks(self, key: str | int) -> dict[int, _Hook]:
        """The hooks before or after this node, or those of the tensor that is its result `key`."""
        _C._enable_node_hooks(self)
        hooks: dict[str | int, dict[int, _Hook]] = vars(self).setdefault("_hooks_by_key", {})
        return hooks.setdefault(key, OrderedDict())

    # The engine calls these three, on a node that has had a hook.

    def _run_tensor_hooks(self, grads: _Grads) -> _Grads:
        return tuple(_through_hooks(self._hooks(slot), grad) for slot, grad in enumerate(grads))

    def _run_prehooks(self, grads: _Grads) -> _Grads:
        return _all_through_hooks(self._hooks("before"), grads)

    def _run_hooks(self, grad_inputs: _Grads, grad_outputs: _Grads) -> _Grads:
        return _all_through_hooks(self._hooks("after"), grad_inputs, grad_outputs)


class _BuiltInNode(Node):
    """A node of the library's own. What it has saved can be read as `_saved_<name>`."""

    __slots__ = ()

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "variable" and (leaf := _C._node_leaf(self)) is not None:
            return leaf
        if attribute.startswith("_saved_"):
            values = _C._node_saved_values(self)
            name = attribute.removeprefix("_saved_")
            name = "input" if name == "self" else name
            if name in values:
                return values[name]
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{attribute}'")


@functools.cache
def _node_class(name: str) -> type[Node]:
    """The class for the nodes of one name, which is what a tensor's repr shows."""
    members = {"__slots__": (), "__module__": "builtins"}
    return type(name.rpartition("::")[2], (_BuiltInNode,), members)


def _leaf_hooks(leaf: Tensor, attribute: str) -> dict[int, _Hook]:
    _C._enable_leaf_hooks(leaf)
    return vars(leaf).setdefault(attribute, OrderedDict())  # type: ignore[no-any-return]


def _add_tensor_hook(tensor: Tensor, hook: _Hook) -> RemovableHandle:
    if not tensor.requires_grad:
        raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
    if tensor.grad_fn is None:
        return _add_hook(_leaf_hooks(tensor, "_backward_hooks"), hook)
    return _add_hook(tensor.grad_fn._hooks(tensor.output_nr), hook)


def _add_accumulation_hook(tensor: Tensor, hook: _Hook) -> RemovableHandle:
    if not tensor.requires_grad or not tensor.is_leaf:
        raise RuntimeError("only a leaf that requires grad takes a post-accumulate hook")
    return _add_hook(_leaf_hooks(tensor, "_post_accumulate_grad_hooks"), hook)


# The engine calls these two, for a leaf that has had a hook.


def _run_leaf_hooks(leaf: Tensor, grad: Tensor | None) -> _Grads:
    return (_through_hooks(leaf._backward_hooks, grad),)


def _run_accumulation_hooks(leaf: Tensor) -> None:
    for hook in tuple((leaf._post_accumulate_grad_hooks or {}).values()):
        if hook(leaf) is not None:
            raise RuntimeError("a post-accumulate hook must return None")
