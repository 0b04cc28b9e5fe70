"""Weight normalisation (Salimans and Kingma): learn a weight's length and direction apart."""

from __future__ import annotations

from typing import TypeVar

from glasstorch import Tensor
from glasstorch.nn.modules.module import Module
from glasstorch.nn.parameter import Parameter
from glasstorch.nn.utils._computed_weight import ComputedWeight

AnyModule = TypeVar("AnyModule", bound=Module)


def lengths_along(weight: Tensor, dim: int) -> Tensor:
    """The norm over every dimension but `dim`, or over all of them for -1."""
    if dim == -1:
        return weight.norm()
    shape = [1] * weight.dim()
    shape[dim] = weight.shape[dim]
    return weight.transpose(0, dim).reshape(shape[dim], -1).norm(dim=1).view(shape)


class WeightNorm(ComputedWeight):
    """weight = g · v / |v|, with one length for each index of `dim`, or one in all for -1."""

    suffixes = ("_g", "_v")

    def __init__(self, name: str, dim: int | None) -> None:
        super().__init__(name)
        self.dim = -1 if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        length, direction = self.members(module)
        return direction * (length / lengths_along(direction, self.dim))


def weight_norm(module: AnyModule, name: str = "weight", dim: int | None = 0) -> AnyModule:
    """Replace a parameter with a length `name_g` and a direction `name_v`."""
    hook = WeightNorm(name, dim)
    weight = hook.original(module).detach()
    module.register_parameter(f"{name}_g", Parameter(lengths_along(weight, hook.dim)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    hook.install(module, hook.compute_weight(module))
    return module


def remove_weight_norm(module: AnyModule, name: str = "weight") -> AnyModule:
    """Undo `weight_norm`, keeping the weight's present value."""
    WeightNorm.uninstall(module, name)
    return module
