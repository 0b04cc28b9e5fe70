"""The normal distribution."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import LocationScale
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.utils import Shape

__all__ = ["Normal"]

LOG_SQRT_TAU = math.log(math.tau) / 2


class Normal(LocationScale, ExponentialFamily):
    """The bell curve with mean `loc` and standard deviation `scale`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    _mean_carrier_measure = 0

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(self._keep(loc=loc, scale=scale), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.stddev.square()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return glasstorch.normal(self.loc.detach().expand(shape), self.scale.detach())

    def _standard_draw(self, blank: Tensor) -> Tensor:
        return blank.normal_()

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return z.square() * -0.5 - LOG_SQRT_TAU

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return (z * -math.sqrt(0.5)).erfc() / 2

    def _standard_icdf(self, level: Tensor) -> Tensor:
        return (2 * level - 1).erfinv() * math.sqrt(2)

    def _standard_entropy(self) -> float:
        return LOG_SQRT_TAU + 0.5

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        precision = self.scale**-2
        return self.loc * precision, -precision / 2

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        linear, quadratic = natural_params
        return (-math.pi / quadratic).log() / 2 - linear.square() / (4 * quadratic)
