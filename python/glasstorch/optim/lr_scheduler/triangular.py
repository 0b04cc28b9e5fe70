"""The cyclical learning rate (Smith, 2017), which rises and falls in straight lines."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any

from glasstorch.optim.lr_scheduler.base import (
    LRScheduler,
    Rate,
    momentum_is_beta,
    per_group,
    set_momentum,
    set_rate,
)
from glasstorch.optim.optimizer import Optimizer

_SCALE_MODES = {"triangular": "cycle", "triangular2": "cycle", "exp_range": "iterations"}


class CyclicLR(LRScheduler):
    """Moves the rates from `base_lr` to `max_lr` and back, while momentum does the opposite.

    It steps after every batch. The height of the peaks stays ("triangular"), halves every cycle
    ("triangular2"), falls by `gamma` every step ("exp_range"), or follows `scale_fn` of the number
    of the cycle or, with `scale_mode="iterations"`, of the step.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | list[float],
        max_lr: float | list[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | list[float] = 0.8,
        max_momentum: float | list[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        floors = per_group("base_lr", base_lr, optimizer)
        self.max_lrs = per_group("max_lr", max_lr, optimizer)
        if scale_fn is None and mode not in _SCALE_MODES:
            raise ValueError(f"without a scale_fn, mode is one of {[*_SCALE_MODES]}, not {mode!r}")
        step_size_down = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + step_size_down)
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self._scale_fn_custom = scale_fn
        self.scale_mode = _SCALE_MODES[mode] if scale_fn is None else scale_mode
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = momentum_is_beta(optimizer)
            self.base_momentums = per_group("base_momentum", base_momentum, optimizer)
            self.max_momentums = per_group("max_momentum", max_momentum, optimizer)
        for index, group in enumerate(optimizer.param_groups if last_epoch == -1 else ()):
            set_rate(group, floors[index])
            if cycle_momentum:
                group["max_momentum"] = self.max_momentums[index]
                group["base_momentum"] = self.base_momentums[index]
        super().__init__(optimizer, last_epoch)
        self.base_lrs = floors

    def scale_fn(self, x: float) -> float:
        """The height of the peak in cycle `x`, which counts from 1, or at step `x`."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "triangular2":
            return float(0.5 ** (x - 1))
        return float(self.gamma**x) if self.mode == "exp_range" else 1.0

    def get_lr(self) -> list[Rate]:
        """The rates for this step. It also sets the momentum."""
        done, progress = divmod(self.last_epoch / self.total_size, 1)
        rise = self.step_ratio
        height = progress / rise if progress < rise else (1 - progress) / (1 - rise)
        height *= self.scale_fn(int(done) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        for index, group in enumerate(self.optimizer.param_groups if self.cycle_momentum else ()):
            most, least = self.max_momentums[index], self.base_momentums[index]
            set_momentum(group, most - (most - least) * height, self.use_beta1)
        pairs = zip(self.base_lrs, self.max_lrs, strict=True)
        return [floor + (peak - floor) * height for floor, peak in pairs]

    def state_dict(self) -> dict[str, Any]:
        """The attributes. A function is left out, but those of a callable object are kept."""
        function = self._scale_fn_custom
        has_state = function is not None and not isinstance(function, FunctionType)
        kept = dict(vars(function)) if has_state else None
        return super().state_dict() | {"_scale_fn_custom": kept}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the attributes that `state_dict` gave, and keep the present function."""
        if state_dict["_scale_fn_custom"] is not None:
            vars(self._scale_fn_custom).update(state_dict["_scale_fn_custom"])
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})
