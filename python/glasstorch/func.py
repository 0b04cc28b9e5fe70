"""Modules as functions of their parameters, and gradients as functions."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from glasstorch import _C, autograd
from glasstorch._lazy import lazy_submodules
from glasstorch._tensor import Tensor
from glasstorch.nn import Module

__all__ = ["functional_call", "grad", "grad_and_value"]

_Function = Callable[..., Any]


def _slots(module: Module) -> dict[str, tuple[dict[str, Any], str]]:
    """For each parameter's and buffer's dotted name, the dictionary that holds it, and its key."""
    return {
        f"{prefix}.{key}".lstrip("."): (holder, key)
        for prefix, owner in module.named_modules(remove_duplicate=False)
        for holder in (owner._parameters, owner._buffers)
        for key, tensor in holder.items()
        if tensor is not None
    }


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls the module with these tensors in place of its own parameters and buffers.

    With `tie_weights`, a tensor that stands under several names is replaced under all of them.
    With `strict`, the names must be exactly the module's.
    """
    given = parameter_and_buffer_dicts
    pairs = [
        pair for part in ([given] if isinstance(given, Mapping) else given) for pair in part.items()
    ]
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ValueError("a name appears in more than one of the dictionaries")
    slots = _slots(module)
    originals = {name: holder[key] for name, (holder, key) in slots.items()}
    if tie_weights:
        tied: dict[int, Tensor] = {}
        for name in values.keys() & slots.keys():
            if tied.setdefault(id(originals[name]), values[name]) is not values[name]:
                raise ValueError(f"'{name}' is tied to another name, which was given another value")
        values |= {name: tied[id(old)] for name, old in originals.items() if id(old) in tied}
    if strict and values.keys() != slots.keys():
        missing, unexpected = sorted(slots.keys() - values), sorted(values.keys() - slots)
        raise RuntimeError(f"Missing key(s): {missing}. Unexpected key(s): {unexpected}.")

    attributes = {
        name: vars(module.get_submodule(name.rpartition(".")[0])) for name in values.keys() - slots
    }
    slots |= {name: (holder, name.rpartition(".")[2]) for name, holder in attributes.items()}
    absent = object()
    before = [(*slots[name], slots[name][0].get(slots[name][1], absent)) for name in values]
    try:
        for name, value in values.items():
            slots[name][0][slots[name][1]] = value
        args = () if args is None else args if isinstance(args, tuple) else (args,)
        return module(*args, **(kwargs or {}))
    finally:
        for holder, key, old in before:
            if old is absent:
                holder.pop(key, None)
            else:
                holder[key] = old


def _map(change: Callable[[Tensor], Any], tree: Any) -> Any:
    """Nested tuples, lists and dictionaries, with each tensor changed."""
    if isinstance(tree, dict):
        return type(tree)((key, _map(change, item)) for key, item in tree.items())
    if isinstance(tree, tuple | list):
        items = [_map(change, item) for item in tree]
        return getattr(type(tree), "_make", type(tree))(items)
    return change(tree) if isinstance(tree, Tensor) else tree


def _leaves_behind(tensor: Tensor) -> Iterator[Tensor]:
    """The leaves that the tensor's graph reaches."""
    waiting, seen = [tensor.grad_fn], set()
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting += [child for child, _ in node.next_functions]
            if (leaf := _C._node_leaf(node)) is not None:
                yield leaf


def grad_and_value(
    func: _Function, argnums: int | tuple[int, ...] = 0, has_aux: bool = False
) -> _Function:
    """Like `grad`, but the new function returns the gradients and what `func` returned."""

    @functools.wraps(func)
    def differentiate(*args: Any, **kwargs: Any) -> Any:
        is_recorded = _C.is_grad_enabled()
        inputs: list[Tensor] = []

        def track(x: Tensor) -> Tensor:
            inputs.append(
                x.view_as(x) if is_recorded and x.requires_grad else x.detach().requires_grad_()
            )
            return inputs[-1]

        numbers = (argnums,) if isinstance(argnums, int) else argnums
        arguments = list(args)
        with autograd.enable_grad():
            for number in numbers:
                arguments[number] = _map(track, args[number])
            returned = func(*arguments, **kwargs)
            value = returned[0] if has_aux else returned
            if not isinstance(value, Tensor) or value.ndim != 0:
                raise RuntimeError("the function must return a tensor with no dimensions")
            found: Sequence[Tensor] = [_C.zeros_like(x) for x in inputs]
            if value.requires_grad:
                found = autograd.grad(
                    value, inputs, create_graph=is_recorded, materialize_grads=True
                )

        # The graph is worth keeping only if it leads to something that the caller can see.
        own = set(inputs)
        is_visible = is_recorded and any(leaf not in own for leaf in _leaves_behind(value))
        by_input = dict(zip(inputs, found, strict=True))
        grads = tuple(_map(by_input.__getitem__, arguments[number]) for number in numbers)
        results = grads[0] if isinstance(argnums, int) else grads, returned
        return results if is_visible else _map(Tensor.detach, results)

    return differentiate


def grad(func: _Function, argnums: int | tuple[int, ...] = 0, has_aux: bool = False) -> _Function:
    """A function that gives the gradient of `func` with respect to the arguments `argnums`.

    With `has_aux`, `func` returns its number and something else, which is passed along.
    """
    differentiate = grad_and_value(func, argnums, has_aux)

    @functools.wraps(func)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        grads, returned = differentiate(*args, **kwargs)
        return (grads, returned[1]) if has_aux else grads

    return gradient


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
