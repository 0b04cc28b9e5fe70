"""TorchScript is retired. Scripting and tracing return their argument, which runs as Python."""

import builtins
import types
import typing
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeVar

from glasstorch._lazy import lazy_submodules
from glasstorch.futures import Future
from glasstorch.nn.modules.module import Module

__all__ = [
    "Attribute", "Final", "Future", "ScriptModule", "TracerWarning", "annotate", "export", "fork",
    "freeze", "ignore", "interface", "is_scripting", "is_tracing", "isinstance",
    "optimize_for_inference", "optimized_execution", "script", "script_if_tracing", "script_method",
    "trace", "trace_module", "unused", "wait",
]  # fmt: skip

_T = TypeVar("_T")


class TracerWarning(Warning):
    """What a tracer would warn with. Programs name it to silence it."""


class Attribute(NamedTuple):
    """A module's attribute with its type. A script module holds the bare value."""

    value: Any
    type: Any


class ScriptModule(Module):
    """A module whose methods would be compiled. They run as they are written."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value.value if type(value) is Attribute else value)


def script(
    obj: _T,
    optimize: None = None,
    _frames_up: int = 0,
    _rcb: Any = None,
    example_inputs: Any = None,
) -> _T:
    """The function, class or module itself. A module's `Attribute`s become their values."""
    for module in obj.modules() if builtins.isinstance(obj, Module) else ():
        members = vars(module)
        members.update({k: v.value for k, v in members.items() if type(v) is Attribute})
    return obj


def export(fn: _T) -> _T:
    """Marks a function for the compiler, and leaves it as it is."""
    return fn


unused = script_method = script_if_tracing = _script_if_tracing = interface = export
_overload = _overload_method = export


def ignore(drop: Any = False, *, drop_on_export: bool = False) -> Callable[..., Any]:
    """Marks a function as plain Python, which all are. It works with or without a call."""
    return drop if callable(drop) else export


def trace(
    func: Any,
    example_inputs: Any = None,
    optimize: None = None,
    check_trace: bool = True,
    check_inputs: Any = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    *,
    example_kwarg_inputs: Any = None,
) -> Any:
    """The function or module itself, which agrees with a trace on every input that one is good for.

    Given a module's `forward`, it returns the module.
    """
    if not callable(func):
        raise TypeError(f"only a function or a module can be traced, not {type(func).__name__}")
    owner = getattr(func, "__self__", None)
    return owner if builtins.isinstance(owner, Module) and func == owner.forward else func


def trace_module(mod: _T, inputs: Mapping[str, Any], *args: Any, **kwargs: Any) -> _T:
    """`trace`, for the methods that `inputs` names."""
    for name in inputs:
        trace(getattr(mod, name))
    return mod


def freeze(mod: Module, preserved_attrs: Any = None, optimize_numerics: bool = True) -> Module:
    """The module itself, which must be in evaluation mode."""
    if mod.training:
        raise RuntimeError("only a module in eval mode can be frozen; call .eval() first")
    return mod


def optimize_for_inference(mod: Module, other_methods: Any = None) -> Module:
    """The module itself, in evaluation mode."""
    return mod.eval()


def optimized_execution(should_optimize: bool) -> AbstractContextManager[None]:
    """A context that allows or forbids optimisation of compiled code, of which there is none."""
    return nullcontext()


def is_scripting() -> bool:
    """Whether TorchScript is running this code."""
    return False


is_tracing = is_scripting


def annotate(the_type: Any, the_value: _T) -> _T:
    """The value, whose type only a compiler needs."""
    return the_value


def fork(func: Callable[..., _T], *args: Any, **kwargs: Any) -> Future[_T]:
    """Calls `func` now, and gives its result as a future."""
    future: Future[_T] = Future()
    future.set_result(func(*args, **kwargs))
    return future


def wait(future: Future[_T]) -> _T:
    """The value of a future."""
    return future.wait()


def isinstance(obj: Any, target_type: Any) -> bool:
    """Python's `isinstance`, which also looks inside for types such as `list[Tensor]`."""
    origin, items = typing.get_origin(target_type), typing.get_args(target_type)
    if type(target_type) is tuple:
        return any(isinstance(obj, choice) for choice in target_type)
    if origin in (typing.Union, types.UnionType):
        return isinstance(obj, items)
    if (origin or target_type) in (list, tuple, dict) and not items:
        raise RuntimeError(f"{target_type} needs the type of its items, as in list[int]")
    if not builtins.isinstance(obj, origin or target_type):
        return False
    if origin is dict:
        return all(isinstance(k, items[0]) and isinstance(v, items[1]) for k, v in obj.items())
    if origin is tuple and items[-1] is not Ellipsis:
        return len(obj) == len(items) and all(map(isinstance, obj, items))
    return origin is None or all(isinstance(item, items[0]) for item in obj)


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
