"""The Laplace distribution."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import LocationScale

__all__ = ["Laplace"]


class Laplace(LocationScale):
    """Two exponential tails of mean length `scale`, on either side of `loc`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(self._keep(loc=loc, scale=scale), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    @property
    def stddev(self) -> Tensor:
        return math.sqrt(2) * self.scale

    @staticmethod
    def _with_mass_between(mass: Tensor) -> Tensor:
        """The point z, of the sign of `mass`, such that [-z, z] has that probability."""
        return -mass.sign() * (-mass.abs()).log1p()

    def _standard_draw(self, blank: Tensor) -> Tensor:
        return self._with_mass_between(blank.uniform_(glasstorch.finfo(blank.dtype).eps - 1, 1))

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -math.log(2) - z.abs()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        tail = glasstorch.where(z < 0, z, -z).exp() / 2
        return glasstorch.where(z < 0, tail, 1 - tail)

    def _standard_icdf(self, level: Tensor) -> Tensor:
        return self._with_mass_between(2 * level - 1)

    def _standard_entropy(self) -> float:
        return 1 + math.log(2)
