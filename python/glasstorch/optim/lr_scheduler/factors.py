"""Schedules that multiply every group's rate by a factor."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any

from glasstorch.optim.lr_scheduler.base import LRScheduler, Rate, current_rates, per_group
from glasstorch.optim.optimizer import Optimizer


class _FactorSchedule(LRScheduler):
    """A schedule given twice: as the change at `last_epoch`, and as all the changes up to it."""

    def _change(self) -> float:
        raise NotImplementedError

    def _total(self) -> float:
        raise NotImplementedError

    def get_lr(self) -> list[Rate]:
        """The current rates, times this epoch's factor."""
        change = self._change()
        return [rate * change for rate in current_rates(self.optimizer)]

    def _get_closed_form_lr(self) -> list[Rate]:
        return [rate * self._total() for rate in self.base_lrs]


class StepLR(_FactorSchedule):
    """Multiplies the rates by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change(self) -> float:
        return self.gamma if self.last_epoch and self.last_epoch % self.step_size == 0 else 1

    def _total(self) -> float:
        return self.gamma ** (self.last_epoch // self.step_size)


class MultiStepLR(_FactorSchedule):
    """Multiplies the rates by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change(self) -> float:
        return self.gamma ** self.milestones.get(self.last_epoch, 0)

    def _total(self) -> float:
        passed = (times for epoch, times in self.milestones.items() if epoch <= self.last_epoch)
        return self.gamma ** sum(passed)


class ExponentialLR(_FactorSchedule):
    """Multiplies the rates by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _change(self) -> float:
        return 1 if self._is_initial else self.gamma

    def _total(self) -> float:
        return self.gamma**self.last_epoch


class ConstantLR(_FactorSchedule):
    """Holds the rates at `factor` times their value for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"factor must be between 0 and 1, but it is {factor}")
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _change(self) -> float:
        if self.last_epoch == 0:
            return self.factor
        return 1 / self.factor if self.last_epoch == self.total_iters else 1

    def _total(self) -> float:
        return self.factor if self.last_epoch < self.total_iters else 1


class LinearLR(_FactorSchedule):
    """Moves a factor evenly from `start_factor` to `end_factor` over `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                f"start_factor must be in (0, 1] and end_factor in [0, 1], but they are "
                f"{start_factor} and {end_factor}"
            )
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _at(self, epoch: int) -> float:
        done = min(epoch / self.total_iters, 1)
        return self.start_factor * (1 - done) + self.end_factor * done

    def _change(self) -> float:
        if self.last_epoch == 0:
            return self.start_factor
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        return self._at(self.last_epoch) / self._at(self.last_epoch - 1)

    def _total(self) -> float:
        return self._at(self.last_epoch)


class PolynomialLR(_FactorSchedule):
    """Brings the rates to zero over `total_iters` epochs, as a `power` of the time that is left."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _change(self) -> float:
        left = self.total_iters - self.last_epoch
        return 1 if self._is_initial or left < 0 else float((left / (left + 1)) ** self.power)

    def _total(self) -> float:
        return float(max(1 - self.last_epoch / self.total_iters, 0) ** self.power)


class _FunctionSchedule(LRScheduler):
    """A schedule whose factors come from a function of the epoch, or one for each group."""

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self.lr_lambdas = per_group("lr_lambda", lr_lambda, optimizer)
        for function in self.lr_lambdas:
            if not callable(function):
                raise TypeError(f"lr_lambda must be a function, not {type(function).__name__}")
        super().__init__(optimizer, last_epoch)

    def _scaled(self, rates: list[Rate]) -> list[Rate]:
        pairs = zip(rates, self.lr_lambdas, strict=True)
        return [rate * function(self.last_epoch) for rate, function in pairs]

    def state_dict(self) -> dict[str, Any]:
        """The attributes. Functions are left out, but those of callable objects are kept."""
        kept = [
            None if isinstance(function, FunctionType) else dict(vars(function))
            for function in self.lr_lambdas
        ]
        return super().state_dict() | {"lr_lambdas": kept}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the attributes that `state_dict` gave, and keep the present functions."""
        for function, saved in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True):
            if saved is not None:
                vars(function).update(saved)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class LambdaLR(_FunctionSchedule):
    """Sets each rate to its first value times `lr_lambda(epoch)`."""

    def get_lr(self) -> list[Rate]:
        """The first rates, times this epoch's factors."""
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_FunctionSchedule):
    """Multiplies each rate by `lr_lambda(epoch)` every epoch."""

    def get_lr(self) -> list[Rate]:
        """The current rates, times this epoch's factors."""
        rates = current_rates(self.optimizer)
        return rates if self._is_initial else self._scaled(rates)
