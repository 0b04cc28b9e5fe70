"""Users' own ops: `custom_op` gives a Python function a row in the dispatcher's table."""

import functools
import inspect
import re
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from glasstorch import _C, _types, ops
from glasstorch._lazy import lazy_submodules
from glasstorch._tensor import Tensor
from glasstorch.autograd import Function

__all__ = ["CustomOpDef", "custom_op", "register_autograd", "register_fake"]

_Function = Callable[..., Any]
# The numbers of Parameter::Type and Entry::Returns, in src/dispatch/op.h.
_TYPES: dict[Any, int] = {
    Tensor: 0,
    bool: 6,
    int: 7,
    float: 8,
    str: 10,
    _types.dtype: 11,
    _types.device: 12,
}
_LIST_TYPES: dict[Any, int] = {Tensor: 1, int: 9}
_SCHEMA_TYPES: dict[str, Any] = {
    **{kind.__name__: kind for kind in (Tensor, bool, int, float, str)},
    "SymInt": int,
    "ScalarType": _types.dtype,
    "Device": _types.device,
}
_NOTHING, _ONE, _TUPLE, _LIST = range(4)


def _without_none(annotation: Any) -> tuple[Any, bool]:
    members = typing.get_args(annotation)
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    if is_union and len(members) == 2 and type(None) in members:
        return next(member for member in members if member is not type(None)), True
    return annotation, False


def _parameter_type(name: str, annotation: Any) -> tuple[int, bool]:
    """The dispatcher's type for an annotation, and whether it takes None."""
    annotation, optional = _without_none(annotation)
    table = _TYPES
    if typing.get_origin(annotation) in (list, Sequence):
        table, annotation = _LIST_TYPES, typing.get_args(annotation)[0]
    if annotation not in table:
        raise ValueError(
            f"the parameter '{name}' needs an annotation such as Tensor, int or list[int]"
        )
    return table[annotation], optional


def _result_kind(annotation: Any) -> int:
    kinds = {type(None): _NOTHING, Tensor: _ONE, tuple: _TUPLE, list: _LIST}
    kind = kinds.get(typing.get_origin(annotation) or annotation)
    if kind is None or any(item is not Tensor for item in typing.get_args(annotation)):
        raise ValueError(
            "the result must be annotated as None, Tensor, or a tuple or list of Tensors"
        )
    return kind


def _flat(values: Iterable[Any]) -> list[Any]:
    return [item for value in values for item in (value if _is_tensor_list(value) else [value])]


def _is_tensor_list(value: Any) -> bool:
    return isinstance(value, tuple | list) and any(isinstance(item, Tensor) for item in value)


def _schema_type(text: str) -> Any:
    """The annotation for a type in a schema, such as "Tensor(a!)", "int[]" or "float?"."""
    match = re.fullmatch(r"(\w+)(?:\(.*\))?(\[\d*\])?(\?)?", text)
    if match is None or match[1] not in _SCHEMA_TYPES:
        raise ValueError(f"the type '{text}' in the schema is not supported")
    annotation = (
        types.GenericAlias(list, _SCHEMA_TYPES[match[1]]) if match[2] else _SCHEMA_TYPES[match[1]]
    )
    return annotation | None if match[3] else annotation


def _schema_hints(schema: str, names: Sequence[str]) -> dict[str, Any]:
    """The annotations that a schema such as "(Tensor x, int n) -> Tensor" stands for."""
    inputs, arrow, outputs = (part.strip() for part in schema.partition("->"))
    kinds = re.findall(r"[(,]\s*(\w+(?:\([^)]*\))?[\[\]\d?]*)\s+\w", inputs)
    if not arrow or len(kinds) != len(names):
        raise ValueError(f"the schema '{schema}' does not describe the parameters {list(names)}")
    results = [_schema_type(item.split()[0]) for item in outputs.strip("()").split(",") if item]
    result = (
        types.GenericAlias(tuple, tuple(results)) if len(results) > 1 else (*results, type(None))[0]
    )
    return {**dict(zip(names, map(_schema_type, kinds), strict=True)), "return": result}


class CustomOpDef:
    """An op made by `custom_op`. Call it as the function was called."""

    def __init__(
        self, name: str, fn: _Function, mutates_args: str | Iterable[str], schema: str | None = None
    ) -> None:
        namespace, _, short_name = name.partition("::")
        if not (namespace.isidentifier() and short_name.isidentifier()):
            raise ValueError(f"an op is named 'namespace::name', not '{name}'")
        self._name, self._kernel = name, fn
        self._fake: _Function | None = None
        self._backward: _Function | None = None
        self._setup_context: _Function | None = None
        self._signature = inspect.signature(fn)
        self.__doc__ = fn.__doc__

        names = list(self._signature.parameters)
        hints = typing.get_type_hints(fn) if schema is None else _schema_hints(schema, names)
        self._written = set(names if mutates_args == "unknown" else mutates_args)
        if not self._written <= set(names):
            raise ValueError(
                f"mutates_args names {sorted(self._written - set(names))}, which {name} lacks"
            )
        rows = [(key, *_parameter_type(key, hints.get(key)), key in self._written) for key in names]
        self._returns = _result_kind(hints.get("return"))
        self._op = _C._define_op(name, f"{name}{self._signature}", rows, self._returns, self._run)
        getattr(ops, namespace).__dict__[short_name] = self

    @property
    def default(self) -> "CustomOpDef":
        """The op's one overload."""
        return self

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._name})>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        result = self._op(*bound.arguments.values())
        return list(result) if self._returns == _LIST else result

    def register_fake(self, fn: _Function) -> _Function:
        """Gives the op a shape rule: a function that runs in its place on meta tensors."""
        self._fake = fn
        return fn

    def register_autograd(
        self, backward: _Function, *, setup_context: _Function | None = None
    ) -> None:
        """Gives the op a gradient, in the style of a Function with `setup_context`."""
        if self._written:
            raise RuntimeError(
                f"{self._name} writes to its arguments, so it cannot have a gradient"
            )
        self._backward, self._setup_context = backward, setup_context

    def _split(self, values: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The values of all the parameters, as positional and keyword-only arguments."""
        arguments = dict(zip(self._signature.parameters, values, strict=True))
        bound = inspect.BoundArguments(self._signature, arguments)
        return bound.args, bound.kwargs

    def _run(self, *values: Any) -> Sequence[Any]:
        """The dispatcher calls this, with a value for each parameter."""
        values = tuple(list(value) if isinstance(value, tuple) else value for value in values)
        tensors = [value for value in _flat(values) if isinstance(value, Tensor)]
        if _C.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return _Recorded.apply(self, values, *_flat(values))  # type: ignore[no-any-return]
        is_meta = any(tensor.is_meta for tensor in tensors)
        kernel = self._fake if is_meta else self._kernel
        if kernel is None:
            raise RuntimeError(f"{self._name} needs register_fake to run on meta tensors")
        args, kwargs = self._split(values)
        returned = kernel(*args, **kwargs)
        results = (
            ()
            if self._returns == _NOTHING
            else (returned,)
            if self._returns == _ONE
            else tuple(returned)
        )
        memories = {_C._storage_id(tensor) for tensor in tensors}
        if any(isinstance(out, Tensor) and _C._storage_id(out) in memories for out in results):
            raise RuntimeError(f"a result of {self._name} shares memory with an input; clone() it")
        return results


class _Recorded(Function):
    """A custom op's node. Its inputs are the op, its arguments, and those with lists spread."""

    @staticmethod
    def forward(ctx: Any, op: CustomOpDef, values: tuple[Any, ...], *flat: Any) -> Any:
        ctx.op, ctx.lengths = (
            op,
            [len(value) if _is_tensor_list(value) else None for value in values],
        )
        needs = iter(ctx.needs_input_grad[2:])
        ctx.needs_input_grad = tuple(
            next(needs) if n is None else [next(needs) for _ in range(n)] for n in ctx.lengths
        )
        results = tuple(op._run(*values))
        if op._setup_context is not None:
            args, kwargs = op._split(values)
            output = (
                results[0]
                if op._returns == _ONE
                else list(results)
                if op._returns == _LIST
                else results
            )
            extra = {"keyword_only_inputs": kwargs} if kwargs else {}
            op._setup_context(ctx=ctx, inputs=args, output=output, **extra)
        return results

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        op = ctx.op
        if op._backward is None:
            raise RuntimeError(f"{op._name} has no gradient; give it one with register_autograd")
        given = op._backward(ctx, *([list(grads)] if op._returns == _LIST else grads))
        given = given if isinstance(given, tuple) else (given,)
        flat: list[Any] = [None, None]
        for index, length in enumerate(ctx.lengths):
            grad = given[index] if index < len(given) else None  # keyword-only inputs have none
            flat += [grad] if length is None else grad or [None] * length
        return tuple(flat)


def custom_op(
    name: str,
    fn: _Function | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: str | Sequence[str] | None = None,
    schema: str | None = None,
) -> Any:
    """Makes an op of a function with annotations or a `schema`. It is `ops.namespace.name` too."""

    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{name} has no kernel for the CPU")

    def define(fn: _Function) -> CustomOpDef:
        op = CustomOpDef(name, fn, mutates_args, schema)
        if device_types is not None and "cpu" not in device_types:
            op._kernel = refuse
        return op

    return define if fn is None else define(fn)


def _find(op: str | CustomOpDef) -> CustomOpDef:
    namespace, _, name = op.partition("::") if isinstance(op, str) else ("", "", "")
    found = vars(getattr(ops, namespace)).get(name) if isinstance(op, str) else op
    if not isinstance(found, CustomOpDef):
        raise RuntimeError(f"no custom op is named {op}")
    return found


def register_fake(op: str | CustomOpDef, func: _Function | None = None, /) -> Any:
    """`CustomOpDef.register_fake`, for an op or its name.

    Once an extension has been refused, an unknown name is taken for one of its ops, and left.
    """
    if func is None:
        return functools.partial(register_fake, op)
    try:
        return _find(op).register_fake(func)
    except RuntimeError:
        if not ops._refused_libraries:
            raise
        return func


def register_autograd(
    op: str | CustomOpDef, backward: _Function, /, *, setup_context: _Function | None = None
) -> None:
    """`CustomOpDef.register_autograd`, for an op or its name."""
    _find(op).register_autograd(backward, setup_context=setup_context)


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
