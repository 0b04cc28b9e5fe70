"""The multinomial distribution."""

from __future__ import annotations

import math
from typing import Any

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Choices
from glasstorch.distributions._formulas import log_factorial
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.binomial import Binomial
from glasstorch.distributions.utils import Shape, broadcast_all

__all__ = ["Multinomial"]


class Multinomial(Choices):
    """How often each category comes up in `total_count` draws."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError("total_count must be one int for the whole batch")
        self.total_count = total_count
        batch_shape = self._keep_choices(probs, logits)
        super().__init__(batch_shape, (self._num_events,), validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Any:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.total_count * self.probs * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        chosen = self._choose((self.total_count, *sample_shape)).movedim(0, -1)
        counts = self._blank(chosen, sample_shape).zero_()
        return counts.scatter_add_(-1, chosen, glasstorch.ones_like(chosen)).to(self._param.dtype)

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        logits, value = broadcast_all(self.logits, value)
        orders = log_factorial(value.sum(-1)) - log_factorial(value).sum(-1)
        impossible_and_absent = (logits == -math.inf) & (value == 0)
        return orders + (value * logits.masked_fill(impossible_and_absent, 0)).sum(-1)

    def entropy(self) -> Tensor:
        # Each count is binomial, which gives the mean of the logarithm of its factorial.
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(expand=False)
        repeats = (each.log_prob(counts).exp() * log_factorial(counts)).sum((0, -1))
        return (
            self.total_count * self._trial_entropy() + repeats - math.lgamma(self.total_count + 1)
        )
