"""The schedule that watches a metric."""

from __future__ import annotations

import math
import warnings
from typing import SupportsFloat

from glasstorch.optim.lr_scheduler.base import LRScheduler, current_rates, per_group
from glasstorch.optim.optimizer import Optimizer


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rates by `factor` once a metric has not improved for over `patience` epochs.

    An improvement must beat the best so far by `threshold`. After a cut it waits `cooldown` epochs.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: list[float] | float = 0,
        eps: float = 1e-8,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"factor must be below 1, but it is {factor}")
        if mode not in ("min", "max"):
            raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
        if threshold_mode not in ("rel", "abs"):
            raise ValueError(f"threshold_mode must be 'rel' or 'abs', not {threshold_mode!r}")
        self.min_lrs = per_group("min_lr", min_lr, optimizer)
        self.default_min_lr = None if isinstance(min_lr, list | tuple) else min_lr
        self.optimizer = optimizer
        self.mode = mode
        self.factor = factor
        self.patience = patience
        self.threshold = threshold
        self.threshold_mode = threshold_mode
        self.cooldown = cooldown
        self.eps = eps
        self.best = self.mode_worse = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self._last_lr = current_rates(optimizer)

    @property
    def in_cooldown(self) -> bool:
        """Whether it is still waiting after a cut."""
        return self.cooldown_counter > 0

    def _is_better(self, metric: float, best: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return metric < bar if self.mode == "min" else metric > bar

    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        """Take this epoch's value of the metric, and cut the rates if it is time."""
        metric = float(metrics)
        if epoch is not None:
            warnings.warn("scheduler.step() needs no epoch, which is deprecated", stacklevel=2)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        improved = self._is_better(metric, self.best)
        if improved:
            self.best = metric
        self.num_bad_epochs = 0 if improved or self.in_cooldown else self.num_bad_epochs + 1
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self.num_bad_epochs > self.patience:
            self._reduce_lr(self.last_epoch)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._last_lr = current_rates(self.optimizer)

    def _reduce_lr(self, epoch: int) -> None:
        rates = current_rates(self.optimizer)
        if len(rates) != len(self.min_lrs):  # a group was added since
            if self.default_min_lr is None:
                raise RuntimeError(
                    f"min_lrs has {len(self.min_lrs)} values for {len(rates)} groups"
                )
            self.min_lrs = [self.default_min_lr] * len(rates)
        pairs = zip(rates, self.min_lrs, strict=True)
        cuts = [(rate, max(float(rate) * self.factor, least)) for rate, least in pairs]
        self._set_rates([cut if rate - cut > self.eps else rate for rate, cut in cuts])
