"""Schedules made of other schedules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glasstorch.optim.lr_scheduler.base import LRScheduler, current_rates, set_rate
from glasstorch.optim.lr_scheduler.plateau import ReduceLROnPlateau
from glasstorch.optim.optimizer import Optimizer


class _Combination(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} needs at least one scheduler")
        for index, scheduler in enumerate(schedulers):
            if not hasattr(scheduler, "optimizer"):
                raise TypeError(f"{name}: item {index} is {type(scheduler)}, not a scheduler")
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"{name} has no metric to pass to ReduceLROnPlateau")
            if scheduler.optimizer is not (optimizer or schedulers[0].optimizer):
                raise ValueError(f"{name}: scheduler {index} belongs to another optimizer")
        self.optimizer = schedulers[0].optimizer
        self._schedulers = schedulers
        self._last_lr = current_rates(self.optimizer)

    def state_dict(self) -> dict[str, Any]:
        """The attributes, with the state of each inner scheduler."""
        states = [scheduler.state_dict() for scheduler in self._schedulers]
        return super().state_dict() | {"_schedulers": states}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the attributes that `state_dict` gave, and hand on the inner schedulers' states."""
        for scheduler, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(state)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


def _take_back_first_step(scheduler: LRScheduler) -> None:
    if isinstance(scheduler, _Combination):
        for inner in scheduler._schedulers:
            _take_back_first_step(inner)
    else:
        scheduler.last_epoch -= 1


class SequentialLR(_Combination):
    """Follows the `schedulers` one after another, and changes at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones between them, "
                f"not {len(milestones)}"
            )
        self._milestones = milestones
        self.last_epoch = last_epoch + 1
        # Each scheduler took a first step when it was made. Only the first one's should count.
        for group in optimizer.param_groups:
            set_rate(group, group["initial_lr"])
        _take_back_first_step(self)
        self._initial_step()

    def _initial_step(self) -> None:
        self._schedulers[0]._initial_step()
        self._last_lr = self._schedulers[0].get_last_lr()

    def step(self) -> None:  # type: ignore[override]
        """Step the scheduler whose turn it is."""
        self.last_epoch += 1
        current = self._schedulers[sum(epoch <= self.last_epoch for epoch in self._milestones)]
        if self.last_epoch in self._milestones:
            current._update_lr(0)
        else:
            current.step()
        self._last_lr = current.get_last_lr()

    def _update_lr(self, epoch: int | None = None) -> None:
        self.last_epoch = 0  # an outer SequentialLR hands over to this one
        self._schedulers[0]._update_lr(epoch)
        self._last_lr = current_rates(self.optimizer)


class ChainedScheduler(_Combination):
    """Steps all of the `schedulers` every epoch, so that their factors multiply."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        super().__init__(schedulers, optimizer)

    def step(self) -> None:  # type: ignore[override]
        """Step each scheduler in turn."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = current_rates(self.optimizer)

    def _initial_step(self) -> None:
        for scheduler in self._schedulers:
            scheduler._initial_step()
        self._last_lr = current_rates(self.optimizer)

    def _update_lr(self, epoch: int | None = None) -> None:
        # A SequentialLR hands over to this one, which starts from the first rates.
        self._set_rates(current_rates(self.optimizer, "initial_lr"))
        self._initial_step()
