"""Pruning: a parameter `name` becomes `name_orig` times a buffer `name_mask` of ones and zeros.

An `amount` is a count if it is an integer, and otherwise a fraction of what is not yet pruned.
"""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import glasstorch
from glasstorch import Tensor
from glasstorch.nn.modules.module import Module
from glasstorch.nn.utils.convert_parameters import parameters_to_vector

AnyModule = TypeVar("AnyModule", bound=Module)


def _installed(module: Module, name: str) -> list[tuple[int, BasePruningMethod]]:
    return [
        (key, hook)
        for key, hook in module._forward_pre_hooks.items()
        if isinstance(hook, BasePruningMethod) and hook._tensor_name == name
    ]


def _checked_scores(scores: Tensor | None, tensor: Tensor) -> Tensor:
    if scores is not None and scores.shape != tensor.shape:
        raise AssertionError(
            f"importance_scores has shape {list(scores.shape)}, not {list(tensor.shape)}"
        )
    return tensor if scores is None else scores


class BasePruningMethod(ABC):
    """A way to choose a mask, and the forward pre-hook that applies it."""

    PRUNING_TYPE: ClassVar[str]
    """What `compute_mask` is shown of a tensor that is pruned already: the elements that are left
    ("unstructured"), the channels of `self.dim` that are left ("structured"), or all ("global")."""

    _tensor_name: str

    @abstractmethod
    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask`, with further zeros chosen by the scores `t`."""

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned tensor."""
        original: Tensor = getattr(module, f"{self._tensor_name}_orig")
        mask: Tensor = getattr(module, f"{self._tensor_name}_mask")
        return original * mask.to(original.dtype)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    @classmethod
    def apply(
        cls,
        module: Module,
        name: str,
        *args: Any,
        importance_scores: Tensor | None = None,
        **kwargs: Any,
    ) -> BasePruningMethod:
        """Prune a module's parameter with `cls(*args, **kwargs)`, on top of any earlier pruning."""
        method = cls(*args, **kwargs)
        method._tensor_name = name
        tensor = getattr(module, name)
        earlier = _installed(module, name)
        if earlier:
            first = earlier[0][1]
            method = PruningContainer(
                *(first if isinstance(first, PruningContainer) else [first]), method
            )
            mask = getattr(module, f"{name}_mask").clone()
        elif name in module._parameters:
            mask = glasstorch.ones_like(tensor)
        else:
            raise TypeError(f"cannot prune '{name}', which is not a parameter")
        # Nothing changes until the mask is known, so a refused amount leaves the module as it was.
        mask = method.compute_mask(_checked_scores(importance_scores, tensor), default_mask=mask)
        if earlier:
            del module._forward_pre_hooks[earlier[0][0]]
        else:
            module.register_parameter(f"{name}_orig", module._parameters.pop(name))
        module.register_buffer(f"{name}_mask", mask)
        module.register_forward_pre_hook(method)
        method(module, ())
        return method

    def prune(
        self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None
    ) -> Tensor:
        """A pruned copy of a tensor that belongs to no module."""
        mask = glasstorch.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(_checked_scores(importance_scores, t), default_mask=mask)

    def remove(self, module: Module) -> None:
        """Make the pruned tensor an ordinary parameter, zeros and all."""
        name, pruned = self._tensor_name, self.apply_mask(module)
        parameter = getattr(module, f"{name}_orig")
        parameter.data = pruned.detach()
        for suffix in ("_orig", "_mask"):
            delattr(module, name + suffix)
        setattr(module, name, parameter)


def _narrowed_mask(method: Any, scores: Tensor, mask: Tensor) -> Tensor:
    """`mask`, with the zeros that `method` chooses among what it has left."""
    mask = mask.to(scores.dtype, copy=True)
    left: Any = ...
    if method.PRUNING_TYPE == "unstructured":
        left = mask == 1
    elif method.PRUNING_TYPE == "structured":
        left = (*[slice(None)] * (method.dim % mask.dim()), _channels(mask, method.dim).any(1) != 0)
    elif method.PRUNING_TYPE != "global":
        raise ValueError(f"Unrecognized PRUNING_TYPE {method.PRUNING_TYPE!r}")
    mask[left] = method.compute_mask(scores[left], default_mask=mask[left]).to(mask.dtype)
    return mask


class PruningContainer(BasePruningMethod):
    """The methods that have pruned one tensor, oldest first."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[BasePruningMethod, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Add a method for the same tensor."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"{type(method).__name__} is not a BasePruningMethod")
        name = vars(self).setdefault("_tensor_name", method._tensor_name)
        if method._tensor_name != name:
            raise ValueError(f"this container prunes '{name}', not '{method._tensor_name}'")
        self._pruning_methods += (method,)

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __iter__(self) -> Iterator[BasePruningMethod]:
        return iter(self._pruning_methods)

    def __getitem__(self, index: int) -> BasePruningMethod:
        return self._pruning_methods[index]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return _narrowed_mask(self[-1], t, default_mask)


class Identity(BasePruningMethod):
    """Prunes nothing, but gives the module the members of a pruned one."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class CustomFromMask(BasePruningMethod):
    """Prunes where a given mask is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            raise AssertionError(
                f"the mask has shape {list(self.mask.shape)}, not {list(default_mask.shape)}"
            )
        return default_mask * self.mask.to(default_mask.dtype)


class _ByAmount(BasePruningMethod):
    def __init__(self, amount: float) -> None:
        if not isinstance(amount, numbers.Real):
            raise TypeError(f"amount must be an int or a float, not {type(amount).__name__}")
        if amount < 0 or (amount > 1 and not isinstance(amount, numbers.Integral)):
            raise ValueError(f"amount must be a count, or a fraction from 0 to 1, not {amount}")
        self.amount: Any = amount

    def _count(self, candidates: int) -> int:
        amount = self.amount
        count = int(amount if isinstance(amount, numbers.Integral) else round(amount * candidates))
        if count > candidates:
            raise ValueError(f"cannot prune {count} of {candidates}")
        return count


def _without_lowest(scores: Tensor, count: int) -> Tensor:
    """A mask that is false at the `count` lowest scores."""
    lowest = scores.flatten().topk(count, largest=False).indices
    kept = scores.new_ones(scores.numel(), dtype=glasstorch.bool)
    return kept.index_fill_(0, lowest, False).view(scores.shape)


class RandomUnstructured(_ByAmount):
    """Prunes elements at random."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if count := self._count(t.numel()):
            return default_mask * _without_lowest(-glasstorch.rand_like(t), count)
        return default_mask


class L1Unstructured(_ByAmount):
    """Prunes the elements of least magnitude."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * _without_lowest(t.detach().abs(), self._count(t.numel()))


def _channels(tensor: Tensor, dim: int) -> Tensor:
    """One row for each index of `dim`."""
    if tensor.dim() < 2:
        raise ValueError(f"structured pruning needs 2 or more dimensions, not {tensor.dim()}")
    return tensor.detach().movedim(dim, 0).flatten(1)


class _Structured(_ByAmount):
    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        super().__init__(amount)
        self.dim = dim

    @abstractmethod
    def _scores(self, channels: Tensor) -> Tensor: ...

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        channels = _channels(t, self.dim)
        if count := self._count(len(channels)):
            kept = _without_lowest(self._scores(channels), count)
            return (default_mask.movedim(self.dim, -1) * kept).movedim(-1, self.dim)
        return default_mask


class RandomStructured(_Structured):
    """Prunes whole channels of `dim` at random."""

    def _scores(self, channels: Tensor) -> Tensor:
        return glasstorch.rand(len(channels), device=channels.device)


class LnStructured(_Structured):
    """Prunes the channels of `dim` whose `n`-norm is least."""

    def __init__(self, amount: float, n: Any, dim: int = -1) -> None:
        super().__init__(amount, dim)
        self.n = n

    def _scores(self, channels: Tensor) -> Tensor:
        return channels.norm(self.n, dim=1)


def identity(module: AnyModule, name: str) -> AnyModule:
    """Apply `Identity`."""
    Identity.apply(module, name)
    return module


def custom_from_mask(module: AnyModule, name: str, mask: Tensor) -> AnyModule:
    """Apply `CustomFromMask`."""
    CustomFromMask.apply(module, name, mask)
    return module


def random_unstructured(module: AnyModule, name: str, amount: float) -> AnyModule:
    """Apply `RandomUnstructured`."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: AnyModule, name: str, amount: float, importance_scores: Tensor | None = None
) -> AnyModule:
    """Apply `L1Unstructured`, to the parameter's own values unless there are scores."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: AnyModule, name: str, amount: float, dim: int) -> AnyModule:
    """Apply `RandomStructured`."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: AnyModule,
    name: str,
    amount: float,
    n: Any,
    dim: int,
    importance_scores: Tensor | None = None,
) -> AnyModule:
    """Apply `LnStructured`, to the parameter's own values unless there are scores."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune (module, name) pairs as one long vector, with `pruning_method(**kwargs)`."""
    method = pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global pruning must be unstructured, not {method.PRUNING_TYPE}")
    pairs, scores, masks = list(parameters), [], []
    for module, name in pairs:
        tensor = getattr(module, name)
        scores.append(_checked_scores((importance_scores or {}).get((module, name)), tensor))
        masks.append(getattr(module, f"{name}_mask", glasstorch.ones_like(tensor)))
    joined = _narrowed_mask(method, *map(parameters_to_vector, (scores, masks)))
    parts = joined.split([mask.numel() for mask in masks])
    for (module, name), mask, part in zip(pairs, masks, parts, strict=True):
        custom_from_mask(module, name, part.view(mask.shape))


def remove(module: AnyModule, name: str) -> AnyModule:
    """Make the pruning of a parameter permanent."""
    found = _installed(module, name)
    if not found:
        raise ValueError(f"'{name}' of {type(module).__name__} is not pruned")
    key, method = found[0]
    method.remove(module)
    del module._forward_pre_hooks[key]
    return module


def is_pruned(module: Module) -> bool:
    """Whether any module of the tree is pruned."""
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
