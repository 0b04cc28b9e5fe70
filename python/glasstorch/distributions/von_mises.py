"""The von Mises distribution."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.utils import Shape

__all__ = ["VonMises"]


class VonMises(Parametric):
    """A bell curve on the circle, around the angle `loc`. Its mean and variance are circular."""

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real
    loc: Tensor
    concentration: Tensor

    def __init__(
        self, loc: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(
            self._keep(loc=loc, concentration=concentration), validate_args=validate_args
        )

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        special = glasstorch.special
        return 1 - special.i1e(self.concentration) / special.i0e(self.concentration)

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        area = math.tau * glasstorch.special.i0e(self.concentration)
        return -2 * self.concentration * ((value - self.loc) / 2).sin().square() - area.log()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        # Best and Fisher (1979) reject from a wrapped Cauchy distribution. Written in terms of
        # `pull`, which goes from 0 to 1, nothing cancels at either end of the concentrations.
        concentration = self.concentration.detach().double().abs()
        half_spread = 0.5 / concentration
        pull = 1 / (half_spread + (half_spread.square() + 1).sqrt())
        slack = 2 / ((1 + pull) * (1 + (1 + 4 * concentration.square()).sqrt()))  # 1 - pull
        angles = self._blank(concentration, sample_shape)
        pending = glasstorch.ones_like(angles, dtype=glasstorch.bool)
        while not pending.is_meta and pending.any():
            turn, level, side = angles.new_empty((3, *angles.shape)).uniform_()
            cosine = (math.pi * turn).cos()
            weight = 1 / (1 + pull * cosine)
            rejected = level > weight * (1 - weight).exp()
            angle = 2 * (slack * (1 - cosine) * weight / 2).clamp(max=1).sqrt().asin()
            angles = glasstorch.where(rejected, angles, angle.copysign(side - 0.5))
            pending &= rejected
        return ((angles + self.loc.detach() + math.pi) % math.tau - math.pi).to(self.loc.dtype)
