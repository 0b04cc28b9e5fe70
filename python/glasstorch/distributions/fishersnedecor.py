"""The F distribution."""

from __future__ import annotations

import math

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import log_beta, ratio_or
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.gamma import Gamma
from glasstorch.distributions.utils import Shape, _tiny

__all__ = ["FisherSnedecor"]


class FisherSnedecor(Parametric):
    """The ratio of two chi-squared variables, each divided by its degrees of freedom."""

    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True
    df1: Tensor
    df2: Tensor

    def __init__(
        self, df1: Tensor | float, df2: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(self._keep(df1=df1, df2=df2), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return ratio_or(self.df2, self.df2 - 2, math.nan)

    @property
    def mode(self) -> Tensor:
        peak = (1 - 2 / self.df1) / (1 + 2 / self.df2)
        return peak.masked_fill(self.df1 <= 2, math.nan)

    @property
    def variance(self) -> Tensor:
        top, bottom = self.df1, self.df2
        spread = 2 * bottom.square() * (top + bottom - 2)
        return ratio_or(spread, top * (bottom - 2).square() * (bottom - 4), math.nan)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        top, bottom = (
            Gamma(df / 2, df, validate_args=False).rsample(sample_shape)
            for df in (self.df1, self.df2)
        )
        return (top / bottom).clamp(min=_tiny(top))

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        top, bottom = self.df1 / 2, self.df2 / 2
        odds = value * top / bottom
        log_area = log_beta(top, bottom) - top * (top / bottom).log()
        return (top - 1) * value.log() - (top + bottom) * odds.log1p() - log_area
