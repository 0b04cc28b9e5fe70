"""The geometric distribution."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Chances
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.distribution import _holds
from glasstorch.distributions.utils import Shape, _tiny, broadcast_all

__all__ = ["Geometric"]


class Geometric(Chances):
    """The number of failures before the first success."""

    support = constraints.nonnegative_integer

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._keep_chances(probs, logits), validate_args=validate_args)
        if (
            self._validate_args
            and probs is not None
            and not _holds(constraints.positive, self.probs)
        ):
            raise ValueError(f"Expected parameter probs to be positive, but got {self.probs}")

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return glasstorch.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return (1 - self.probs) / self.probs.square()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        probs = self.probs.detach()
        levels = self._blank(probs, sample_shape).uniform_(_tiny(probs), 1)
        return (levels.log() / (-probs).log1p()).floor()

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        value, probs = broadcast_all(value, self.probs)
        # No failures have probability 1, even where a failure is impossible.
        return probs.log() + value * (-probs.masked_fill(value == 0, 0)).log1p()

    def entropy(self) -> Tensor:
        return self._trial_entropy() / self.probs
