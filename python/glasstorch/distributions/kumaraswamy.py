"""The Kumaraswamy distribution."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import log_beta
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.transforms import AffineTransform, PowerTransform
from glasstorch.distributions.uniform import Uniform
from glasstorch.distributions.utils import euler_constant

__all__ = ["Kumaraswamy"]


class Kumaraswamy(TransformedDistribution):
    """A relative of `Beta`, whose cdf is `1 - (1 - x ** concentration1) ** concentration0`."""

    arg_constraints = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True
    concentration1: Tensor
    concentration0: Tensor

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        shape = self._keep(concentration1=concentration1, concentration0=concentration0)
        base = Uniform(self.concentration1.new_zeros(shape), 1, validate_args=False)
        inner, outer = (
            PowerTransform(1 / self.concentration0),
            PowerTransform(1 / self.concentration1),
        )
        super().__init__(base, [inner, AffineTransform(1, -1), outer], validate_args=validate_args)

    def _moment(self, order: int) -> Tensor:
        return (
            self.concentration0
            * log_beta(1 + order / self.concentration1, self.concentration0).exp()
        )

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return (((a - 1) / (a * b - 1)) ** (1 / a)).masked_fill((a < 1) | (b < 1), math.nan)

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self._moment(1).square()

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return (a * b).log() + (a - 1).xlogy(value) + glasstorch.special.xlog1py(b - 1, -(value**a))

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        harmonic = (b + 1).digamma() + euler_constant
        return (b - 1) / b + (a - 1) / a * harmonic - (a * b).log()
