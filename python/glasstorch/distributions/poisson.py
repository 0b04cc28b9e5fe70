"""The Poisson distribution."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import log_factorial
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.utils import Shape, broadcast_all

__all__ = ["Poisson"]


class Poisson(Parametric, ExponentialFamily):
    """The number of independent events in a span in which `rate` of them are expected."""

    arg_constraints = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer
    rate: Tensor

    def __init__(self, rate: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(self._keep(rate=rate), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def mode(self) -> Tensor:
        return self.rate.floor()

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return glasstorch.poisson(self.rate.detach().expand(self._extended_shape(sample_shape)))

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        rate, value = broadcast_all(self.rate, value)
        return value.xlogy(rate) - log_factorial(value) - rate

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.rate.log(),)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return natural_params[0].exp()
