"""The Gumbel distribution."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import LocationScale
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.transforms import AffineTransform, ExpTransform
from glasstorch.distributions.uniform import Uniform
from glasstorch.distributions.utils import Shape, euler_constant

__all__ = ["Gumbel"]


class Gumbel(LocationScale, TransformedDistribution):
    """The limit of the largest of many draws: `loc - scale * log(-log(u))` for a uniform u."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        shape = self._keep(loc=loc, scale=scale)
        limits = glasstorch.finfo(self.loc.dtype)
        ends = (self.loc.new_full(shape, end) for end in (limits.tiny, 1 - limits.eps))
        base = Uniform(next(ends), next(ends), validate_args=False)
        log = ExpTransform().inv
        steps = [log, AffineTransform(0, -1), log, AffineTransform(self.loc, -self.scale)]
        super().__init__(base, steps, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc + euler_constant * self.scale

    @property
    def stddev(self) -> Tensor:
        return self.scale * (math.pi / math.sqrt(6))

    @property
    def variance(self) -> Tensor:
        return self.stddev.square()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z - (-z).exp()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (-(-z).exp()).exp()

    def _standard_icdf(self, level: Tensor) -> Tensor:
        return -(-level.log()).log()

    def _standard_entropy(self) -> float:
        return 1 + euler_constant
