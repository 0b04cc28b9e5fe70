"""The categorical distribution."""

from __future__ import annotations

import math
from typing import Any

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Choices
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.utils import Shape

__all__ = ["Categorical"]


class Categorical(Choices):
    """An index into the last dimension of `probs` or `logits`, which need not be normalised."""

    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._keep_choices(probs, logits), validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Any:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        """NaN, as is the variance, since the indices are only labels."""
        return self._param.new_full(self.batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self._param.new_full(self.batch_shape, math.nan)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._choose(sample_shape)

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_chance_of(value)

    def entropy(self) -> Tensor:
        return self._trial_entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(
            glasstorch.arange(self._num_events, device=self._param.device), expand
        )
