"""Averages of a model's weights over training: the plain mean (Izmailov and others, 2018), and the
exponential moving average."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import glasstorch
from glasstorch._C import Tensor
from glasstorch.nn import Module
from glasstorch.nn.modules.batchnorm import _BatchNorm
from glasstorch.optim.lr_scheduler.base import LRScheduler, Rate, current_rates, per_group
from glasstorch.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

# Each takes the averages, the new values, and how many values the averages hold.
Average: TypeAlias = Callable[[Tensor, Tensor, Any], Tensor]
AverageInPlace: TypeAlias = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


class _Average:
    """The moving average with a `decay`, or without one the mean. A closure would not pickle."""

    def __init__(self, decay: float | None = None) -> None:
        if decay is not None and not 0 <= decay <= 1:
            raise ValueError(f"Invalid decay: {decay} is not between 0 and 1")
        self.decay = decay

    def __call__(self, average: Tensor, value: Tensor, count: Any) -> Tensor:
        average, value = average.detach(), value.detach()
        if self.decay is None:
            mean: Tensor = average + (value - average) / (count + 1)
            return mean
        return self.decay * average + (1 - self.decay) * value

    def in_place(self, averages: Sequence[Tensor], values: Sequence[Tensor], count: Any) -> None:
        share = 1 / (float(count) + 1) if self.decay is None else 1 - self.decay
        with glasstorch.no_grad():
            for average, value in zip(averages, values, strict=True):
                if average.is_floating_point() or average.is_complex():
                    average.lerp_(value, share)
                else:
                    average.copy_(self(average, value, count))


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    """An `avg_fn` for the exponential moving average."""
    return _Average(decay)


def get_swa_avg_fn() -> Average:
    """An `avg_fn` for the plain mean."""
    return _Average()


def get_ema_multi_avg_fn(decay: float = 0.999) -> AverageInPlace:
    """A `multi_avg_fn` for the exponential moving average."""
    return _Average(decay).in_place


def get_swa_multi_avg_fn() -> AverageInPlace:
    """A `multi_avg_fn` for the plain mean."""
    return _Average().in_place


class AveragedModel(Module):
    """A copy of `model`, whose parameters are the average of those given to `update_parameters`.

    The average is the plain mean, or what `avg_fn` returns for each tensor, or what `multi_avg_fn`
    writes into a list of them. Buffers are averaged too with `use_buffers`, and otherwise copied.
    """

    n_averaged: Tensor

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: AverageInPlace | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("give one of avg_fn and multi_avg_fn, not both")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", glasstorch.tensor(0, device=device))
        self.avg_fn = avg_fn
        self.multi_avg_fn = multi_avg_fn
        self.use_buffers = use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Module) -> None:
        """Take the model's present weights into the average."""
        averaged: list[tuple[Tensor, Tensor]] = list(
            zip(self.module.parameters(), model.parameters(), strict=True)
        )
        copied = list(zip(self.module.buffers(), model.buffers(), strict=True))
        if self.n_averaged == 0:
            averaged, copied = [], averaged + copied
        elif self.use_buffers:
            averaged, copied = averaged + copied, []
        # A user's function may count on lists of one dtype.
        for dtype in dict.fromkeys(own.dtype for own, _ in averaged):
            pairs = [pair for pair in averaged if pair[0].dtype == dtype]
            self._average(*([each.detach() for each in side] for side in zip(*pairs, strict=True)))
        for own, new in copied:
            own.detach().copy_(new.detach())
        self.n_averaged += 1

    def _average(self, averages: list[Tensor], values: list[Tensor]) -> None:
        if self.avg_fn is None:
            (self.multi_avg_fn or get_swa_multi_avg_fn())(averages, values, self.n_averaged)
            return
        for average, value in zip(averages, values, strict=True):
            average.copy_(self.avg_fn(average, value, self.n_averaged))


def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Measure the statistics of the model's batch norms afresh, as means over `loader`.

    A batch is the model's input, or a list or tuple that starts with it.
    """
    momenta = {layer: layer.momentum for layer in model.modules() if isinstance(layer, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    model.train()
    try:
        with glasstorch.no_grad():
            for layer in momenta:
                layer.reset_running_stats()
                layer.momentum = None
            for batch in loader:
                input = batch[0] if isinstance(batch, list | tuple) else batch
                model(input if device is None else input.to(device))
    finally:
        for layer, momentum in momenta.items():
            layer.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Brings the rates to `swa_lr` over `anneal_epochs`, along a cosine or a line, for good."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | list[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        goals = per_group("swa_lr", swa_lr, optimizer)
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', not {anneal_strategy!r}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be an integer, 0 or more, not {anneal_epochs!r}")
        for group, goal in zip(optimizer.param_groups, goals, strict=True):
            group["swa_lr"] = goal
        self._anneal_strategy = anneal_strategy
        self.anneal_epochs = anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _share_left(self, steps: int) -> float:
        if steps >= self.anneal_epochs:
            return 0
        progress = steps / self.anneal_epochs
        is_cosine = self._anneal_strategy == "cos"
        return (1 + math.cos(math.pi * progress)) / 2 if is_cosine else 1 - progress

    def get_lr(self) -> list[Rate]:
        """The current rates, moved one epoch nearer to their goals."""
        steps = self._step_count - 1
        left = self._share_left(steps)
        kept = left and left / self._share_left(max(steps - 1, 0))
        pairs = zip(
            current_rates(self.optimizer), current_rates(self.optimizer, "swa_lr"), strict=True
        )
        return [goal + (rate - goal) * kept for rate, goal in pairs]
