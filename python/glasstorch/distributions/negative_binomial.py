"""The negative binomial distribution."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch._C import _standard_gamma
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Chances
from glasstorch.distributions._formulas import log_factorial
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.utils import Shape

__all__ = ["NegativeBinomial"]


class NegativeBinomial(Chances):
    """The number of successes before failure number `total_count`, which may be fractional."""

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer
    total_count: Tensor

    def __init__(
        self,
        total_count: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        batch_shape = self._keep_chances(probs, logits, total_count=total_count)
        self.total_count = self.total_count.to(self._param.dtype)
        super().__init__(batch_shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 + self.logits.exp())

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with glasstorch.no_grad():
            waits = _standard_gamma(self.total_count.expand(self._extended_shape(sample_shape)))
            return glasstorch.poisson(waits * self.logits.exp())

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        trials = self.total_count + value
        orders = trials.lgamma() - self.total_count.lgamma() - log_factorial(value)
        # With no trials at all there is one outcome, though the formula is inf - inf.
        return orders.masked_fill(trials == 0, 0) + self._log_chance(value, self.total_count)
