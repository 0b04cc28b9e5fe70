"""The generalised Pareto distribution."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import ratio_or
from glasstorch.distributions._parametric import LocationScale, validated

__all__ = ["GeneralizedPareto"]


class GeneralizedPareto(LocationScale):
    """A tail beyond `loc`. It is heavy for a positive `concentration`, and bounded if negative."""

    arg_constraints = {
        "loc": constraints.real,
        "scale": constraints.positive,
        "concentration": constraints.real,
    }
    concentration: Tensor

    def __init__(
        self,
        loc: Tensor | float,
        scale: Tensor | float,
        concentration: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            self._keep(loc=loc, scale=scale, concentration=concentration),
            validate_args=validate_args,
        )

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        return constraints.interval(
            self.loc, self.loc + ratio_or(self.scale, -self.concentration, math.inf)
        )

    @property
    def mean(self) -> Tensor:
        return self.loc + ratio_or(self.scale, 1 - self.concentration, math.nan)

    @property
    def variance(self) -> Tensor:
        tail = self.concentration
        return ratio_or(self.scale.square(), (1 - tail).square() * (1 - 2 * tail), math.nan)

    def _bent(self, function: Callable[[Tensor], Tensor], curvature: int, x: Tensor) -> Tensor:
        """`function(concentration * x) / concentration`, by its series where that is 0 / 0."""
        is_flat = self.concentration.abs() < 1e-8
        tail = self.concentration.masked_fill(is_flat, 1)
        near = x * (1 + curvature / 2 * self.concentration * x.nan_to_num())
        return glasstorch.where(is_flat, near, function(tail * x.masked_fill(is_flat, 0)) / tail)

    def _hazard(self, z: Tensor) -> Tensor:
        return self._bent(glasstorch.log1p, -1, z)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -(1 + self.concentration) * self._hazard(z).nan_to_num(math.nan)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return -(-self._hazard(z)).expm1()

    def _standard_icdf(self, level: Tensor) -> Tensor:
        return self._bent(glasstorch.expm1, 1, -(-level).log1p())

    def _standard_entropy(self) -> Tensor:
        return 1 + self.concentration

    @validated
    def log_survival_function(self, value: Tensor) -> Tensor:
        """log(1 - cdf(value))"""
        return -self._hazard(self._standardized(value))

    def log_cdf(self, value: Tensor) -> Tensor:
        """log(cdf(value))"""
        return self.cdf(value).log()
