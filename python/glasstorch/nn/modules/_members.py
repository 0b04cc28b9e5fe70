"""A module as a tree: its tables of parameters, buffers and children, and the walks over them.

The three tables are the only record of a module's members. Libraries write to them directly, so
nothing here caches what they hold.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self, cast

from glasstorch import _C, Tensor
from glasstorch.nn.parameter import Buffer, Parameter
from glasstorch.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from glasstorch.nn.modules.module import Module

Hook = Callable[..., Any]

_TABLES = ("_parameters", "_buffers", "_modules")
_NOUNS = {"_parameters": "parameter", "_buffers": "buffer", "_modules": "child module"}
_registration_hooks: dict[str, OrderedDict[int, Hook]] = {name: OrderedDict() for name in _TABLES}


def add_hook(
    hooks: OrderedDict[int, Hook],
    hook: Hook,
    prepend: bool = False,
    options: Iterable[tuple[dict[int, bool], bool]] = (),
) -> RemovableHandle:
    """Put `hook` in a table, and its id in the table of each option that is on."""
    chosen = [table for table, is_on in options if is_on]
    handle = RemovableHandle(hooks, extra_dict=chosen)
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    for table in chosen:
        table[handle.id] = True
    return handle


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, parameter)` for each new parameter; a result replaces it."""
    return add_hook(_registration_hooks["_parameters"], hook)


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, buffer)` for each new buffer; a result replaces it."""
    return add_hook(_registration_hooks["_buffers"], hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(module, name, child)` for each new child; a result replaces it."""
    return add_hook(_registration_hooks["_modules"], hook)


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class ModuleMembers:
    """The part of `Module` that holds members and shows them as attributes."""

    _parameters: dict[str, Any]
    _buffers: dict[str, Any]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

    # Registration

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None reserves the name, and is left out of walks and state dicts."""
        self._check_name("_parameters", name)
        self._check_value("_parameters", name, param)
        if param is not None and param.grad_fn is not None:
            raise ValueError(
                f"cannot register a non-leaf Tensor as parameter '{name}': "
                "compute such values in forward()"
            )
        self._store("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a tensor that moves with the module but is not learned."""
        self._check_name("_buffers", name)
        self._check_value("_buffers", name, tensor)
        self._store("_buffers", name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child."""
        self._check_name("_modules", name)
        self._check_value("_modules", name, module)
        self._store("_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """The same as `add_module`."""
        self.add_module(name, module)

    def _check_initialised(self, table: str) -> None:
        if table not in self.__dict__:
            raise AttributeError(f"cannot assign a {_NOUNS[table]} before Module.__init__() call")

    def _check_name(self, table: str, name: str) -> None:
        self._check_initialised(table)
        if not isinstance(name, str):
            raise TypeError(f"a {_NOUNS[table]} name should be a string, not {type(name).__name__}")
        if name not in self.__dict__[table] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")
        if not name or "." in name:
            raise KeyError(f"a {_NOUNS[table]} name can't be empty or contain a dot, got '{name}'")

    def _check_value(self, table: str, name: str, value: object) -> None:
        kind = {"_parameters": Parameter, "_buffers": Tensor, "_modules": ModuleMembers}[table]
        if value is not None and not isinstance(value, kind):
            expected = "Module" if table == "_modules" else kind.__name__
            raise TypeError(
                f"cannot assign '{type(value).__name__}' as {_NOUNS[table]} '{name}': "
                f"expected a {expected} or None"
            )

    def _store(self, table: str, name: str, value: object) -> None:
        if value is not None or table != "_parameters":
            for hook in _registration_hooks[table].values():
                if (replacement := hook(self, name, value)) is not None:
                    value = replacement
        self.__dict__[table][name] = value

    # Members as attributes

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        lookup: tuple[object, object] = cls.__getattribute__, cls.__getattr__
        if lookup == (object.__getattribute__, _plain_getattr):
            _C._use_member_lookup(cls)  # The same search as below: see bindings/module_lookup.cpp.

    def __getattr__(self, name: str) -> Any:
        attributes = self.__dict__
        for table in _TABLES:
            if name in attributes.get(table, ()):
                return attributes[table][name]
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        table = self._table_for(name, value)
        if table is None:
            super().__setattr__(name, value)
            return
        self._check_initialised(table)
        self._check_value(table, name, value)
        if table == "_buffers":
            self._assign_buffer(name, value)
            return
        # A name lives in one place. Staying in the same table keeps its position there.
        self.__dict__.pop(name, None)
        for other in _TABLES:
            if other != table:
                self.__dict__[other].pop(name, None)
        self._non_persistent_buffers_set.discard(name)
        if table == "_parameters":
            self.register_parameter(name, value)
        else:
            self._store(table, name, value)

    def _table_for(self, name: str, value: object) -> str | None:
        """Where an assignment belongs. A member can be promoted to a parameter, never demoted."""
        attributes = self.__dict__
        is_tensor = isinstance(value, Tensor)
        if name in attributes.get("_parameters", ()) or (
            is_tensor and isinstance(value, Parameter)
        ):
            return "_parameters"
        if name in attributes.get("_modules", ()) or isinstance(value, ModuleMembers):
            return "_modules"
        if name in attributes.get("_buffers", ()) or (is_tensor and isinstance(value, Buffer)):
            return "_buffers"
        return None

    def _assign_buffer(self, name: str, value: Tensor | None) -> None:
        transient = name in self._non_persistent_buffers_set
        if value.persistent if isinstance(value, Buffer) else not transient:
            # Two arguments, because old subclasses override register_buffer without the third.
            self.register_buffer(name, value)
        else:
            self.register_buffer(name, value, persistent=False)

    def __delattr__(self, name: str) -> None:
        for table in _TABLES:
            if name in self.__dict__.get(table, ()):
                del self.__dict__[table][name]
                self._non_persistent_buffers_set.discard(name)
                return
        super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    # Members by dotted path

    def get_submodule(self, target: str) -> Module:
        """The descendant at a dotted path. The empty path is this module."""
        module = cast("Module", self)
        for name in target.split(".") if target else ():
            module = getattr(module, name)
            if not isinstance(module, ModuleMembers):
                raise AttributeError(f"`{name}` in '{target}' is not an nn.Module")
        return module

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put `module` at a dotted path. With `strict`, only replace one that is there."""
        if not target:
            raise ValueError("set_submodule: the target is empty")
        if not isinstance(module, ModuleMembers):
            raise ValueError(f"set_submodule: {type(module).__name__} is not an nn.Module")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        path, _, name = target.rpartition(".")
        found = getattr(self.get_submodule(path), name)
        if not isinstance(found, Parameter):
            raise AttributeError(f"`{target}` is not an nn.Parameter")
        return found

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        found: Tensor = getattr(owner, name)
        if name not in owner._buffers:
            raise AttributeError(f"`{target}` is not a buffer")
        return found

    # Walks

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each distinct child, with its name."""
        seen = {id(None)}
        for name, child in self._modules.items():
            if id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def children(self) -> Iterator[Module]:
        """Each distinct child."""
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and its descendants, parents first, with their paths. Skips any in `memo`."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, cast("Module", self)
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and its descendants, parents first."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def _named_members(
        self,
        get_members_fn: Callable[[Any], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        owners: Iterable[tuple[str, ModuleMembers]] = [(prefix, self)]
        if recurse:
            owners = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
        # The values keep each member alive, so that no id is reused during the walk.
        seen: dict[int, object] = {id(None): None}
        for path, owner in owners:
            for name, member in get_members_fn(owner):
                if id(member) not in seen:
                    if remove_duplicate:
                        seen[id(member)] = member
                    yield _join(path, name), member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter with its path. A shared one comes once, under its first path."""
        return self._named_members(
            lambda owner: owner._parameters.items(), prefix, recurse, remove_duplicate
        )

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Each distinct parameter: what an optimizer is given."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer with its path. A shared one comes once, under its first path."""
        return self._named_members(
            lambda owner: owner._buffers.items(), prefix, recurse, remove_duplicate
        )

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Each distinct buffer."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module of the tree, children first."""
        for child in self.children():
            child.apply(fn)
        fn(cast("Module", self))
        return self


# Kept apart from the class, where a program may replace it.
_plain_getattr = ModuleMembers.__getattr__
