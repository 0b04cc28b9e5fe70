"""Making a module's tensor a function of others, so that it keeps a constraint as it learns.

A parametrized module gets a subclass of its own, in which the tensor's name is a property. The
functions and their inputs are the child `parametrizations[name]`.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import glasstorch
from glasstorch import Tensor
from glasstorch.nn.modules.container import ModuleDict, ModuleList
from glasstorch.nn.modules.module import Module
from glasstorch.nn.parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]

AnyModule = TypeVar("AnyModule", bound=Module)

# One entry for each `cached()` that is open. They all use the first.
_caches: list[dict[Module, Tensor]] = []


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """A context in which each parametrized tensor is computed only when it is first read."""
    _caches.append({})
    try:
        yield
    finally:
        _caches.pop()


def _register_like(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _check_keeps_form(what: str, before: Tensor, after: object) -> None:
    if not isinstance(after, Tensor):
        raise ValueError(f"{what} must return a tensor, not {type(after).__name__}")
    if (after.dtype, after.shape) != (before.dtype, before.shape):
        raise ValueError(
            f"{what} may not change the dtype or the shape unless unsafe=True, but turns "
            f"{before.dtype} {list(before.shape)} into {after.dtype} {list(after.shape)}"
        )


def _inverse_if_any(parametrization: Module, value: Any) -> Any:
    if hasattr(parametrization, "right_inverse"):
        with contextlib.suppress(NotImplementedError):
            return parametrization.right_inverse(value)
    return value


class ParametrizationList(ModuleList):
    """Functions to apply in turn, and their input: `original`, or `original0`, `original1`..."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if len(modules) == 0:
            raise ValueError("ParametrizationList requires one or more modules")
        super().__init__(modules)
        self.unsafe = unsafe
        before = original.detach()
        inputs: Any = original
        with glasstorch.no_grad():
            for module in reversed(modules):
                inputs = _inverse_if_any(module, inputs)
        parts = inputs if isinstance(inputs, Sequence) else [inputs]
        if not all(isinstance(part, Tensor) for part in parts):
            raise ValueError("right_inverse must return a tensor or a sequence of tensors")
        self.is_tensor = isinstance(inputs, Tensor)
        self.ntensors = len(parts)

        if self.is_tensor:
            # The same object goes on learning, so an optimizer that holds it need not change.
            _register_like(self, "original", original)
            self._assign([inputs])
        else:
            for name, part in zip(self._input_names(), parts, strict=True):
                held = Parameter(part) if isinstance(original, Parameter) else part
                _register_like(self, name, held.requires_grad_(original.requires_grad))
        if not unsafe:
            try:
                _check_keeps_form("a parametrization", before, self())
            except Exception:
                original.data = before
                raise

    def _input_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def _inputs(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._input_names()]

    def _assign(self, values: Any) -> None:
        inputs = self._inputs()
        if not isinstance(values, Sequence) or len(values) != len(inputs):
            raise ValueError(f"right_inverse must return {len(inputs)} tensors")
        for held, value in zip(inputs, values, strict=True):
            if not isinstance(value, Tensor) or value.dtype != held.dtype:
                raise ValueError(f"right_inverse must return tensors of dtype {held.dtype}")
        for held, value in zip(inputs, values, strict=True):
            held.data = value.detach()

    def right_inverse(self, value: Any) -> None:
        """Change the inputs so that the functions give `value`."""
        with glasstorch.no_grad():
            for module in reversed(list(self)):
                if not hasattr(module, "right_inverse"):
                    raise RuntimeError(
                        f"the parametrization {type(module).__name__} has no right_inverse"
                    )
                value = module.right_inverse(value)
        self._assign([value] if self.is_tensor else value)

    def forward(self) -> Any:
        values = self._inputs()
        for module in self:
            values = [module(*values)]
        return values[0]


def _refuse_pickle(module: Module) -> NoReturn:
    raise RuntimeError("Serialization of parametrized modules is only supported through state_dict")


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    """The copy gets a subclass of its own, so that each can lose its parametrizations."""
    own: Any = type(module)
    subclass = type(own)(own.__name__, own.__bases__, dict(vars(own)))
    twin: Module = object.__new__(subclass)
    memo[id(module)] = twin
    vars(twin).update(copy.deepcopy(super(own, module).__getstate__(), memo))
    return twin


def _give_own_class(module: Module) -> None:
    base: Any = type(module)
    methods: dict[str, Any] = {"__getstate__": _refuse_pickle}
    if not hasattr(base, "__deepcopy__"):
        methods["__deepcopy__"] = _deep_copy
    module.__class__ = type(base)(f"Parametrized{base.__name__}", (base,), methods)
    module.parametrizations = ModuleDict()


def _computed(name: str) -> property:
    def read(module: Module) -> Any:
        functions = module.parametrizations[name]
        if not _caches:
            return functions()
        if functions not in _caches[0]:
            _caches[0][functions] = functions()
        return _caches[0][functions]

    def write(module: Module, value: Tensor) -> None:
        module.parametrizations[name].right_inverse(value)

    return property(read, write)


def _install(module: Module, name: str, functions: ParametrizationList) -> None:
    if not is_parametrized(module):
        _give_own_class(module)
    if not is_parametrized(module, name) and hasattr(module, name):
        delattr(module, name)
    setattr(type(module), name, _computed(name))
    module.parametrizations[name] = functions


def register_parametrization(
    module: AnyModule, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> AnyModule:
    """Make reading a parameter or buffer give `parametrization` of it, after any earlier ones.

    If that has a `right_inverse`, the tensor keeps its value where it can, may be assigned to, and
    may be made from several. Unless `unsafe`, it is checked to keep its shape and dtype.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            before = getattr(module, tensor_name)
            after = parametrization(before)
            _check_keeps_form("a parametrization", before, after)
            _check_keeps_form("right_inverse", before, _inverse_if_any(parametrization, after))
        functions = module.parametrizations[tensor_name].append(parametrization)
        functions.unsafe |= unsafe
    elif tensor_name in module._parameters or tensor_name in module._buffers:
        original = getattr(module, tensor_name)
        _install(module, tensor_name, ParametrizationList([parametrization], original, unsafe))
    else:
        raise ValueError(f"{type(module).__name__} has no parameter or buffer '{tensor_name}'")
    return module


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether the module has a parametrized tensor: this one, or any."""
    table = getattr(module, "parametrizations", None)
    if not isinstance(table, ModuleDict):
        return False
    return len(table) > 0 if tensor_name is None else tensor_name in table


def remove_parametrizations(
    module: AnyModule, tensor_name: str, leave_parametrized: bool = True
) -> AnyModule:
    """Make the tensor ordinary again, with its computed value or else with its original one."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"{type(module).__name__} has no parametrization on '{tensor_name}'")
    functions = module.parametrizations[tensor_name]
    if functions.is_tensor:
        plain = functions.original
        if leave_parametrized:
            plain.data = getattr(module, tensor_name).detach()
    elif leave_parametrized:
        plain = getattr(module, tensor_name)
        plain = Parameter(plain) if plain.requires_grad else plain
    else:
        raise ValueError(f"'{tensor_name}' is made from several tensors, so it has no original")
    delattr(type(module), tensor_name)
    del module.parametrizations[tensor_name]
    _register_like(module, tensor_name, plain)
    if not is_parametrized(module):
        del module.parametrizations
        module.__class__ = type(module).__bases__[0]
    return module


def type_before_parametrizations(module: Module) -> type:
    """The module's class, as it was before any parametrization."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def transfer_parametrizations_and_params(
    from_module: Module, to_module: AnyModule, tensor_name: str | None = None
) -> AnyModule:
    """Make `to_module` share the other's parametrizations and their inputs: of one name, or all."""
    if is_parametrized(from_module):
        for name in list(from_module.parametrizations) if tensor_name is None else [tensor_name]:
            source = from_module.parametrizations[name]
            functions = copy.copy(source)
            for table in ("_parameters", "_buffers", "_modules"):
                vars(functions)[table] = dict(vars(source)[table])
            _install(to_module, name, functions)
    return to_module
