"""Student's t distribution."""

from __future__ import annotations

import math

from glasstorch import Tensor
from glasstorch._C import _standard_gamma
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import ratio_or
from glasstorch.distributions._parametric import LocationScale

__all__ = ["StudentT"]


class StudentT(LocationScale):
    """A bell curve whose tails grow heavier as the degrees of freedom `df` fall."""

    arg_constraints = {
        "df": constraints.positive,
        "loc": constraints.real,
        "scale": constraints.positive,
    }
    support = constraints.real
    df: Tensor

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._keep(df=df, loc=loc, scale=scale), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def variance(self) -> Tensor:
        ratio = ratio_or(self.df * self.scale.square(), self.df - 2, math.inf)
        return ratio.masked_fill(self.df <= 1, math.nan)

    def _standard_draw(self, blank: Tensor) -> Tensor:
        normal = blank.normal_()
        half = self.df / 2
        return normal * (_standard_gamma(half.expand(blank.shape)) / half).rsqrt()

    def _log_area(self) -> Tensor:
        half = self.df / 2
        return (math.pi * self.df).log() / 2 + half.lgamma() - (half + 0.5).lgamma()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return (self.df + 1) / -2 * (z.square() / self.df).log1p() - self._log_area()

    def _standard_entropy(self) -> Tensor:
        half = self.df / 2
        return (half + 0.5) * ((half + 0.5).digamma() - half.digamma()) + self._log_area()
