"""What weight norm and spectral norm share: a weight that is recomputed before each forward."""

from __future__ import annotations

from typing import Any, Self

from glasstorch import Tensor
from glasstorch.nn.modules.module import Module
from glasstorch.nn.parameter import Parameter


class ComputedWeight:
    """A forward pre-hook that sets the plain attribute `name` from other members of its module."""

    suffixes: tuple[str, ...]
    """The members it reads are called `name` plus one of these."""

    def __init__(self, name: str) -> None:
        self.name = name

    def compute_weight(self, module: Module) -> Tensor:
        """The weight, from the members as they are now."""
        raise NotImplementedError

    def members(self, module: Module) -> list[Tensor]:
        """The members that the weight is made from."""
        return [getattr(module, self.name + suffix) for suffix in self.suffixes]

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    @classmethod
    def _installed(cls, module: Module, name: str) -> list[tuple[int, Self]]:
        hooks = module._forward_pre_hooks.items()
        return [(key, hook) for key, hook in hooks if isinstance(hook, cls) and hook.name == name]

    def original(self, module: Module) -> Parameter:
        """The parameter that this hook is about to replace."""
        if self._installed(module, self.name):
            raise RuntimeError(f"{type(self).__name__} is already applied to '{self.name}'")
        return module.get_parameter(self.name)

    def install(self, module: Module, start: Tensor) -> None:
        """Replace the parameter with `start` now, and with the computed weight at each call."""
        delattr(module, self.name)
        setattr(module, self.name, start)
        module.register_forward_pre_hook(self)

    @classmethod
    def uninstall(cls, module: Module, name: str) -> None:
        """Make the computed weight an ordinary parameter again."""
        found = cls._installed(module, name)
        if not found:
            raise ValueError(f"{cls.__name__} of '{name}' not found in {module}")
        key, hook = found[0]
        setattr(module, name, Parameter(hook.compute_weight(module).detach()))
        for suffix in hook.suffixes:
            delattr(module, name + suffix)
        del module._forward_pre_hooks[key]
