"""The logistic-normal distribution."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions.normal import Normal
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.transforms import StickBreakingTransform
from glasstorch.distributions.utils import broadcast_all

__all__ = ["LogisticNormal"]


class LogisticNormal(TransformedDistribution):
    """The n + 1 shares that stick breaking makes of n `Normal(loc, scale)` variables."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.simplex
    has_rsample = True
    _ranks = {"loc": 1, "scale": 1}
    loc: Tensor
    scale: Tensor

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        loc, scale = map(glasstorch.atleast_1d, broadcast_all(loc, scale))
        self._keep(loc=loc, scale=scale)
        base = Normal(self.loc, self.scale, validate_args=False)
        super().__init__(base, StickBreakingTransform(), validate_args=validate_args)
