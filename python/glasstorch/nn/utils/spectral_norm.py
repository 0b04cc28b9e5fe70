"""Spectral normalisation (Miyato et al.): divide a weight by its largest singular value."""

from __future__ import annotations

from typing import Any, TypeVar

import glasstorch
from glasstorch import Tensor
from glasstorch.nn import functional as F
from glasstorch.nn.modules.conv import _ConvTransposeNd
from glasstorch.nn.modules.module import Module
from glasstorch.nn.utils._computed_weight import ComputedWeight

AnyModule = TypeVar("AnyModule", bound=Module)


class SpectralNorm(ComputedWeight):
    """Estimates the singular vectors u and v by power iteration, a little at each training call."""

    suffixes = ("_orig", "_u", "_v")

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        if n_power_iterations <= 0:
            raise ValueError(f"n_power_iterations must be positive, got {n_power_iterations}")
        super().__init__(name)
        self.n_power_iterations = n_power_iterations
        self.dim = dim
        self.eps = eps

    def as_matrix(self, weight: Tensor) -> Tensor:
        """One row for each index of `dim`."""
        return weight.movedim(self.dim, 0).reshape(weight.shape[self.dim], -1)

    def unit(self, vector: Tensor) -> Tensor:
        """`vector` with length 1."""
        return F.normalize(vector, dim=0, eps=self.eps)

    def __call__(self, module: Module, inputs: Any) -> None:
        if module.training:
            weight, u, v = self.members(module)
            with glasstorch.no_grad():
                matrix = self.as_matrix(weight)
                for _ in range(self.n_power_iterations):
                    v.copy_(self.unit(u @ matrix))
                    u.copy_(self.unit(matrix @ v))
        super().__call__(module, inputs)

    def compute_weight(self, module: Module) -> Tensor:
        weight, u, v = self.members(module)
        # Copies, because a second forward may update u and v before this one's backward.
        return weight / (u.clone() @ (self.as_matrix(weight) @ v.clone()))


def _record_version(module: Module, state_dict: Any, prefix: str, metadata: dict[str, Any]) -> None:
    """Without this mark, PyTorch would read the state dict as a layout that had no v."""
    for hook in module._forward_pre_hooks.values():
        if isinstance(hook, SpectralNorm):
            metadata.setdefault("spectral_norm", {})[f"{hook.name}.version"] = 1


class SpectralNormStateDictHook:
    """`_record_version`, in the form that a module saved whole has in PyTorch."""

    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn

    __call__ = staticmethod(_record_version)


class SpectralNormLoadStateDictPreHook:
    """Comes with modules that PyTorch saved whole, where it upgrades state dicts without a v."""

    def __call__(self, *args: Any) -> None:
        """Such a state dict is left as it is, and loading reports the missing key."""


def spectral_norm(
    module: AnyModule,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> AnyModule:
    """Move a parameter to `name_orig`, and use it normalised. `dim` indexes its outputs."""
    if dim is None:
        dim = 1 if isinstance(module, _ConvTransposeNd) else 0
    hook = SpectralNorm(name, n_power_iterations, dim, eps)
    weight = hook.original(module)
    rows, columns = hook.as_matrix(weight).shape
    module.register_parameter(f"{name}_orig", weight)
    for suffix, size in (("_u", rows), ("_v", columns)):
        module.register_buffer(name + suffix, hook.unit(weight.new_empty(size).normal_()))
    # Sharing memory with the parameter lets code that initialises `module.weight` still work.
    hook.install(module, weight.data)
    module._register_state_dict_hook(SpectralNormStateDictHook(hook))
    return module


def remove_spectral_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    """Undo `spectral_norm`, keeping the normalised weight."""
    SpectralNorm.uninstall(module, name)
    return module
