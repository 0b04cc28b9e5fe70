"""What the built-in optimizers share: checks of their options, and the frame of a step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import glasstorch
from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.optim.optimizer import Group, Optimizer, ParamsT

_NOT_NEGATIVE = (
    "lr",
    "lr_decay",
    "eps",
    "alpha",
    "momentum",
    "weight_decay",
    "initial_accumulator_value",
)


def step_count(value: float = 0) -> Tensor:
    """A count of steps, as state dicts hold it."""
    dtype = glasstorch.promote_types(glasstorch.get_default_dtype(), glasstorch.float32)
    return glasstorch.full((), value, dtype=dtype, device="cpu")


class BuiltinOptimizer(Optimizer):
    """An optimizer that defines `_update`, the step of one group.

    The options `foreach` and `fused` choose among PyTorch's implementations of one algorithm. They
    are kept for state dicts, and there is one implementation here.
    """

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        for option in _NOT_NEGATIVE:
            value = defaults.get(option, 0)
            if isinstance(value, Tensor) and value.numel() != 1:
                raise ValueError(f"{option} must be one number, but has shape {list(value.shape)}")
            if not value >= 0:
                raise ValueError(f"Invalid {option}: {value} is not zero or more")
        if defaults.get("fused") and defaults.get("foreach"):
            raise RuntimeError("`fused` and `foreach` cannot both be True")
        super().__init__(params, defaults)

    def add_param_group(self, param_group: Group) -> None:
        """Start optimizing more parameters, with their own options."""
        for option in ("capturable", "differentiable"):
            if isinstance(param_group, dict) and param_group.get(option, self.defaults.get(option)):
                raise NotImplementedError(f"{type(self).__name__} does not support {option}=True")
        super().add_param_group(param_group)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Older checkpoints lack the newer options, and count steps with plain numbers.
        for group in self.param_groups:
            for option, default in self.defaults.items():
                group.setdefault(option, default)
            for parameter in group["params"]:
                kept = self.state.get(parameter, {})
                if isinstance(kept.get("step"), int | float):
                    kept["step"] = step_count(kept["step"])

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters once. `closure` recomputes the loss, which is then returned."""
        loss = None
        if closure is not None:
            with glasstorch.enable_grad():
                loss = closure()
        # A context manager would cost as much as the rest of a small model's step.
        was_enabled = _C._set_grad_enabled(False)
        try:
            for group in self.param_groups:
                params = group["params"]
                grads = [parameter.grad for parameter in params]
                for grad in grads:
                    if grad is None:
                        params = [parameter for parameter in params if parameter.grad is not None]
                        grads = [parameter.grad for parameter in params]
                        break
                if params:
                    self._update(group, params, grads)
        finally:
            _C._set_grad_enabled(was_enabled)
        return loss

    def _update(self, group: Group, params: list[Tensor], grads: list[Tensor]) -> None:
        raise NotImplementedError


def descent_gradient(group: Group, parameter: Tensor, grad: Tensor) -> Tensor:
    """The gradient to descend, after the group's `maximize` and `weight_decay`."""
    if group["maximize"]:
        grad = -grad
    return grad.add(parameter, alpha=group["weight_decay"]) if group["weight_decay"] else grad
