"""Schedules that move between a high and a low rate, mostly along a cosine."""

from __future__ import annotations

import math
from itertools import pairwise

from glasstorch.optim.lr_scheduler.base import (
    LRScheduler,
    Rate,
    current_rates,
    momentum_is_beta,
    per_group,
    set_momentum,
)
from glasstorch.optim.optimizer import Optimizer


def _share_left(progress: float) -> float:
    """Half a cosine, which falls from 1 to 0 as `progress` goes from 0 to 1."""
    return (1 + math.cos(math.pi * progress)) / 2


class CosineAnnealingLR(LRScheduler):
    """Lowers the rates to `eta_min` along half a cosine of `T_max` epochs."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Rate]:
        """The current rates, moved one epoch along the curve."""
        rates = current_rates(self.optimizer)
        if self._is_initial:
            return rates
        floor, before = self.eta_min, self.last_epoch - 1
        share = _share_left(self.last_epoch / self.T_max)
        if before % (2 * self.T_max) == self.T_max:  # no factor lifts a rate off the floor
            pairs = zip(rates, self.base_lrs, strict=True)
            return [rate + (base - floor) * share for rate, base in pairs]
        change = share / _share_left(before / self.T_max)
        return [floor + (rate - floor) * change for rate in rates]

    def _get_closed_form_lr(self) -> list[Rate]:
        share = _share_left(self.last_epoch / self.T_max)
        return [self.eta_min + (base - self.eta_min) * share for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine annealing that restarts after `T_0` epochs, each period `T_mult` times the last."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        if not all(isinstance(count, int) and count >= 1 for count in (T_0, T_mult)):
            raise ValueError(f"T_0 and T_mult must be positive integers, not {T_0} and {T_mult}")
        if not isinstance(eta_min, int | float):
            raise ValueError(f"eta_min must be a number, not {eta_min!r}")
        self.T_0 = self.T_i = T_0
        self.T_mult = T_mult
        self.eta_min = eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Rate]:
        """The rates at `T_cur` epochs into a period of `T_i`."""
        share = _share_left(self.T_cur / self.T_i)
        return [self.eta_min + (base - self.eta_min) * share for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Move to the next epoch, or to `epoch`, which may have a fraction."""
        if epoch is None:
            epoch = self.last_epoch + 1
            self.T_cur = self.T_cur + 1 if self.last_epoch >= 0 else 0
        elif epoch < 0:
            raise ValueError(f"the epoch must not be negative, but it is {epoch}")
        else:
            self.T_cur, self.T_i = epoch, self.T_0
        if self.T_mult == 1:
            self.T_cur %= self.T_i
        while self.T_cur >= self.T_i:
            self.T_cur -= self.T_i
            self.T_i *= self.T_mult
        self._update_lr(math.floor(epoch))


class OneCycleLR(LRScheduler):
    """Raises the rates to `max_lr` and then lowers them far, while momentum does the opposite.

    It steps after every batch, `total_steps` times, or `epochs` times `steps_per_epoch`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | list[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | list[float] = 0.85,
        max_momentum: float | list[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        counts = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(
                "give a positive integer for total_steps, or for both epochs and steps_per_epoch, "
                f"not {total_steps=}, {epochs=}, {steps_per_epoch=}"
            )
        if not (isinstance(pct_start, float) and 0 <= pct_start <= 1):
            raise ValueError(f"pct_start must be a float between 0 and 1, not {pct_start!r}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', not {anneal_strategy!r}")
        settings = zip(
            optimizer.param_groups,
            per_group("max_lr", max_lr, optimizer),
            per_group("max_momentum", max_momentum, optimizer),
            per_group("base_momentum", base_momentum, optimizer),
            strict=True,
        )

        self.total_steps = math.prod(count for count in counts if count)
        self._schedule_phases = self._phases(pct_start, three_phase)
        self._anneal_func_type = anneal_strategy
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = momentum_is_beta(optimizer)
        for group, peak, most, least in settings if last_epoch == -1 else ():
            first = peak / div_factor
            group.update(initial_lr=first, max_lr=peak, min_lr=first / final_div_factor)
            if cycle_momentum:
                group.update(max_momentum=most, base_momentum=least)
        super().__init__(optimizer, last_epoch)

    def _phases(self, pct_start: float, three_phase: bool) -> list[dict[str, float | str]]:
        """Each phase's last step, and the keys of a group that hold the values at its two ends."""
        rise = pct_start * self.total_steps
        corners: list[tuple[float, str, str]] = [
            (0, "initial_lr", "max_momentum"),
            (rise - 1, "max_lr", "base_momentum"),
            *([(2 * rise - 2, "initial_lr", "max_momentum")] if three_phase else []),
            (self.total_steps - 1, "min_lr", "max_momentum"),
        ]
        keys = ("end_step", "start_lr", "end_lr", "start_momentum", "end_momentum")
        return [
            dict(zip(keys, (end[0], start[1], end[1], start[2], end[2]), strict=True))
            for start, end in pairwise(corners)
        ]

    def get_lr(self) -> list[Rate]:
        """The rates for this step. It also sets the momentum."""
        step = self.last_epoch
        if step > self.total_steps:
            raise ValueError(f"Tried to step {step} times, but total_steps is {self.total_steps}")
        start = 0.0
        for phase in self._schedule_phases:
            end = float(phase["end_step"])
            if step <= end or phase is self._schedule_phases[-1]:
                break
            start = end
        progress = (step - start) / (end - start) if end != start else 1
        share = _share_left(progress) if self._anneal_func_type == "cos" else 1 - progress

        def blend(group: dict[str, Rate], quantity: str) -> Rate:
            first, last = (group[str(phase[f"{side}_{quantity}"])] for side in ("start", "end"))
            return last + (first - last) * share

        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            set_momentum(group, blend(group, "momentum"), self.use_beta1)
        return [blend(group, "lr") for group in self.optimizer.param_groups]
