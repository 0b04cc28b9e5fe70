"""The binomial distribution."""

from __future__ import annotations

from typing import Any

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Chances
from glasstorch.distributions._formulas import log_factorial
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.utils import Shape

__all__ = ["Binomial"]


class Binomial(Chances):
    """The number of successes in `total_count` trials."""

    arg_constraints = {"total_count": constraints.nonnegative_integer, **Chances.arg_constraints}
    has_enumerate_support = True
    total_count: Tensor

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        batch_shape = self._keep_chances(probs, logits, total_count=total_count)
        self.total_count = self.total_count.to(self._param.dtype)
        super().__init__(batch_shape, validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Any:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().minimum(self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.total_count * self.probs * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return glasstorch.binomial(
            self.total_count.expand(self._extended_shape(sample_shape)), self.probs
        )

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        failures = self.total_count - value
        orders = log_factorial(self.total_count) - log_factorial(value) - log_factorial(failures)
        return orders + self._log_chance(value, failures)

    def entropy(self) -> Tensor:
        log_masses = self.log_prob(self.enumerate_support(expand=False))
        return -(log_masses * log_masses.exp()).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        counts = self.total_count
        most = int(counts.max())
        if (counts != most).any():
            raise NotImplementedError("cannot enumerate a batch whose total counts differ")
        return self._enumerated(
            glasstorch.arange(most + 1, dtype=counts.dtype, device=counts.device), expand
        )
