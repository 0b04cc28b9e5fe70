"""State dicts: a module's parameters and buffers as one flat mapping, written and read back."""

from __future__ import annotations

import warnings
import weakref
from collections import OrderedDict
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, cast

import glasstorch
from glasstorch import Tensor
from glasstorch.nn.modules._members import Hook, ModuleMembers, add_hook
from glasstorch.nn.parameter import Parameter, is_lazy
from glasstorch.utils.hooks import RemovableHandle

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    """What `load_state_dict` could not match."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if any(self):
            return f"_IncompatibleKeys(missing_keys={self[0]}, unexpected_keys={self[1]})"
        return "<All keys matched successfully>"


class _WrappedHook:
    """A load hook that is passed its module first.

    The reference is weak, so that the hook does not delay the freeing of the module's weights.
    """

    def __init__(self, hook: Hook, module: ModuleState) -> None:
        self.hook = hook
        self.module = weakref.ref(module)
        self.with_module = True

    def __call__(self, *args: Any) -> Any:
        return self.hook(self.module(), *args) if self.with_module else self.hook(*args)

    # The pickled form is PyTorch's, which wraps the hooks that take no module too.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "module": self.module()} if self.with_module else vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.with_module:
            self.module = weakref.ref(state["module"])


_WithModule = _WrappedHook  # its name in older pickles


def _call_in_place(hook: Hook, *args: Any) -> None:
    if hook(*args) is not None:
        raise RuntimeError("a state_dict post hook must edit in place and return None")


class ModuleState(ModuleMembers):
    """The part of `Module` that saves and loads."""

    _version: int = 1
    """Stored in a state dict's `_metadata`, so that a class can recognise its older layouts."""

    _state_dict_pre_hooks: OrderedDict[int, Hook]
    _state_dict_hooks: OrderedDict[int, Hook]
    _load_state_dict_pre_hooks: OrderedDict[int, Hook]
    _load_state_dict_post_hooks: OrderedDict[int, Hook]

    def get_extra_state(self) -> Any:
        """Override this, with `set_extra_state`, to put any object in the state dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state()")

    def set_extra_state(self, state: Any) -> None:
        """Override this to take back what `get_extra_state` gave."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state()")

    def _persistent_tensors(self) -> dict[str, Tensor]:
        transient = self._non_persistent_buffers_set
        kept = {name: value for name, value in self._buffers.items() if name not in transient}
        members = {**self._parameters, **kept}
        return {name: value for name, value in members.items() if value is not None}

    # Saving

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """Each parameter and persistent buffer by path. The tensors share the module's memory."""
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = {"version": self._version}
        getattr(destination, "_metadata", {})[prefix[:-1]] = metadata

        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                path = f"{prefix}{name}."
                child.state_dict(destination=destination, prefix=path, keep_vars=keep_vars)
        for hook in self._state_dict_hooks.values():
            if (replacement := hook(self, destination, prefix, metadata)) is not None:
                destination = replacement
        return cast(dict[str, Any], destination)

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        """Write this module's own entries, not its children's. Subclasses may override it."""
        for name, tensor in self._persistent_tensors().items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if type(self).get_extra_state is not ModuleState.get_extra_state:
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, prefix, keep_vars)` before this module's entries are written."""
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, state_dict, prefix, metadata)` after; it may edit them in place."""
        return add_hook(self._state_dict_hooks, partial(_call_in_place, hook))

    def _register_state_dict_hook(self, hook: Hook) -> RemovableHandle:
        return add_hook(self._state_dict_hooks, hook)

    # Loading

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copy values into the module, or with `assign`, adopt the tensors themselves.

        With `strict` the keys must be exactly the module's. Returns those that were not.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
        keys = _IncompatibleKeys([], [])
        errors: list[str] = []
        all_metadata = getattr(state_dict, "_metadata", None) or {}

        def visit(module: ModuleState, prefix: str, entries: dict[str, Any]) -> None:
            metadata = dict(all_metadata.get(prefix[:-1], {}))
            if assign:
                metadata["assign_to_params_buffers"] = True
            # Always strict here: the unmatched keys are returned even when they are no error.
            module._load_from_state_dict(entries, prefix, metadata, True, *keys, errors)
            for name, child in module._modules.items():
                if child is not None:
                    path = f"{prefix}{name}."
                    visit(child, path, {k: v for k, v in entries.items() if k.startswith(path)})
            for hook in module._load_state_dict_post_hooks.values():
                if hook(module, keys) is not None:
                    raise AssertionError("a load_state_dict post hook must edit the keys in place")

        visit(self, "", OrderedDict(state_dict))
        unmatched = [
            f"{kind} key(s) in state_dict: " + ", ".join(f'"{key}"' for key in names) + ". "
            for kind, names in zip(("Missing", "Unexpected"), keys, strict=True)
            if strict and names
        ]
        if unmatched or errors:
            title = f"Error(s) in loading state_dict for {type(self).__name__}:"
            raise RuntimeError("\n\t".join([title, *unmatched, *errors]))
        return keys

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Read this module's own entries, not its children's. Subclasses may override it."""
        for hook in self._load_state_dict_pre_hooks.values():
            hook(
                state_dict,
                prefix,
                local_metadata,
                strict,
                missing_keys,
                unexpected_keys,
                error_msgs,
            )

        assign = local_metadata.get("assign_to_params_buffers", False)
        expected = list(self._persistent_tensors())
        for name in expected:
            key = prefix + name
            if key in state_dict and (
                error := self._load_tensor(name, key, state_dict[key], assign)
            ):
                error_msgs.append(error)
        if type(self).set_extra_state is not ModuleState.set_extra_state:
            expected.append(_EXTRA_STATE_KEY_SUFFIX)
            if prefix + _EXTRA_STATE_KEY_SUFFIX in state_dict:
                self.set_extra_state(state_dict[prefix + _EXTRA_STATE_KEY_SUFFIX])

        if strict:
            missing_keys += [prefix + name for name in expected if prefix + name not in state_dict]
            for key in state_dict:
                name, is_below, _ = key.removeprefix(prefix).partition(".")
                if key.startswith(prefix) and name not in (self._modules if is_below else expected):
                    unexpected_keys.append(key)

    def _load_tensor(self, name: str, key: str, value: object, assign: bool) -> str | None:
        """Load one member, or say why it cannot be loaded."""
        current = self._parameters[name] if name in self._parameters else self._buffers[name]
        if not isinstance(value, Tensor):
            return f'"{key}" in the checkpoint is of type {type(value).__name__}, not a Tensor.'
        if is_lazy(value):
            return None if is_lazy(current) else f'"{key}" in the checkpoint is uninitialized.'
        if current.dim() == 0 and value.shape == (1,):  # Old checkpoints had no 0-d tensors.
            value = value[0]
        if value.shape != current.shape:
            return (
                f"size mismatch for {key}: the checkpoint has shape {value.shape}, "
                f"but the model has {current.shape}."
            )
        if current.is_meta and not value.is_meta and not assign:
            warnings.warn(
                f"for {key}: copying into a meta tensor does nothing; pass assign=True",
                stacklevel=2,
            )
        try:
            if not assign:
                with glasstorch.no_grad():
                    current.copy_(value)
            elif not isinstance(current, Parameter):
                setattr(self, name, value)
            elif isinstance(value, Parameter):
                setattr(self, name, value.requires_grad_(current.requires_grad))
            else:
                setattr(self, name, Parameter(value, current.requires_grad))
        except RuntimeError as error:
            return f'"{key}" could not be loaded: {error}'
        return None

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, ...)` before `_load_from_state_dict`, with its arguments."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(
        self, hook: Hook, with_module: bool = False
    ) -> RemovableHandle:
        hook = _WrappedHook(hook, self) if with_module else hook
        return add_hook(self._load_state_dict_pre_hooks, hook)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(module, incompatible_keys)` after loading; it may edit the two lists."""
        return add_hook(self._load_state_dict_post_hooks, hook)
