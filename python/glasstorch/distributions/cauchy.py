"""The Cauchy distribution."""

from __future__ import annotations

import math

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import LocationScale

__all__ = ["Cauchy"]


class Cauchy(LocationScale):
    """The ratio of two normal variables, with median `loc` and quartiles `scale` away from it."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(self._keep(loc=loc, scale=scale), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc.new_full(self.batch_shape, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.loc.new_full(self.batch_shape, math.inf)

    def _standard_draw(self, blank: Tensor) -> Tensor:
        return blank.cauchy_()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -math.log(math.pi) - z.square().log1p()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return 0.5 + z.atan() / math.pi

    def _standard_icdf(self, level: Tensor) -> Tensor:
        return ((level - 0.5) * math.pi).tan()

    def _standard_entropy(self) -> float:
        return math.log(4 * math.pi)
