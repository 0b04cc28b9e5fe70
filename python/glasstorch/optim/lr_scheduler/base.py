"""The base of all schedulers. Attributes have PyTorch's names, since state dicts hold them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, TypeAlias

from glasstorch._C import Tensor
from glasstorch.optim.optimizer import Group, Optimizer

# A number, or a tensor of one element that is changed in place.
Rate: TypeAlias = Any


def snapshot(rate: Rate) -> Rate:
    """A copy that later changes to the rate do not reach."""
    return rate.clone() if isinstance(rate, Tensor) else rate


def current_rates(optimizer: Optimizer, key: str = "lr") -> list[Rate]:
    """A snapshot of each group's rate."""
    return [snapshot(group[key]) for group in optimizer.param_groups]


def set_rate(group: Group, rate: Rate) -> None:
    """Change a group's rate, keeping its tensor if it has one."""
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(float(rate))
    else:
        group["lr"] = rate


def checked(optimizer: Optimizer) -> Optimizer:
    """The optimizer, if it is one."""
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    return optimizer


def per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """One value for each parameter group, from a list of them or a single one."""
    count = len(checked(optimizer).param_groups)
    if not isinstance(value, list | tuple):
        return [snapshot(value) for _ in range(count)]
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but there are {count} parameter groups")
    return list(value)


def momentum_is_beta(optimizer: Optimizer) -> bool:
    """Whether the momentum that a schedule cycles is the first of "betas"."""
    if "momentum" not in optimizer.defaults and "betas" not in optimizer.defaults:
        raise ValueError(f"cycle_momentum needs momentum, which {type(optimizer).__name__} lacks")
    return "betas" in optimizer.defaults


def set_momentum(group: Group, momentum: Rate, is_beta: bool) -> None:
    """Change a group's momentum."""
    if is_beta:
        group["betas"] = (momentum, *group["betas"][1:])
    else:
        group["momentum"] = momentum


class LRScheduler:
    """Sets the learning rates at each `step`. A subclass defines `get_lr`.

    To resume a run, pass the last epoch that was finished as `last_epoch`, or load a state dict.
    """

    _get_lr_called_within_step = False
    _is_initial = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = checked(optimizer)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"resuming at {last_epoch=} needs 'initial_lr' in parameter group {index}; "
                    "load the optimizer's state dict first"
                )
        self.base_lrs = current_rates(optimizer, "initial_lr")
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        try:
            self.step()
        finally:
            self._is_initial = False

    def get_lr(self) -> list[Rate]:
        """Each group's rate for `last_epoch`. Only `step` calls it: programs want `get_last_lr`."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    def get_last_lr(self) -> list[Rate]:
        """The rates that the last step set."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Move to the next epoch. Call it after the optimizer's own step."""
        if self._step_count == 1 and not getattr(self.optimizer, "_opt_called", False):
            message = (
                "Detected call of `lr_scheduler.step()` before `optimizer.step()`, which skips the "
                "schedule's first rate; call them in the opposite order"
            )
            warnings.warn(message, stacklevel=2)
        self._step_count += 1
        if epoch is not None:
            warnings.warn("scheduler.step() needs no epoch, which is deprecated", stacklevel=2)
        self._update_lr(epoch)

    def _update_lr(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        # Most schedules derive a rate from the one before, so that they can be chained. A jump
        # has no rate before it, and needs the closed form.
        closed_form = None if epoch is None else getattr(self, "_get_closed_form_lr", None)
        self._get_lr_called_within_step = True
        try:
            self._set_rates((closed_form or self.get_lr)())
        finally:
            self._get_lr_called_within_step = False

    def _set_rates(self, rates: Iterable[Rate]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            set_rate(group, rate)
        self._last_lr: list[Rate] = current_rates(self.optimizer)

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer."""
        state = dict(vars(self))
        state.pop("optimizer", None)
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the attributes that `state_dict` gave, here or in PyTorch."""
        vars(self).update(state_dict)


class _LRScheduler(LRScheduler):
    """The old name of `LRScheduler`."""
