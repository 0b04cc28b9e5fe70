"""The inverse gamma distribution."""

from __future__ import annotations

import math

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import ratio_or
from glasstorch.distributions.gamma import Gamma
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.transforms import PowerTransform

__all__ = ["InverseGamma"]


class InverseGamma(TransformedDistribution):
    """The reciprocal of a `Gamma(concentration, rate)` variable."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.positive
    has_rsample = True
    concentration: Tensor
    rate: Tensor

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self._keep(concentration=concentration, rate=rate)
        base = Gamma(self.concentration, self.rate, validate_args=False)
        super().__init__(
            base, PowerTransform(self.rate.new_full((), -1)), validate_args=validate_args
        )

    @property
    def mean(self) -> Tensor:
        return ratio_or(self.rate, self.concentration - 1, math.inf)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        excess = self.concentration - 1
        return ratio_or(self.rate.square(), excess.square() * (excess - 1), math.inf)

    def entropy(self) -> Tensor:
        count = self.concentration
        return count + count.lgamma() - (count + 1) * count.digamma() + self.rate.log()
