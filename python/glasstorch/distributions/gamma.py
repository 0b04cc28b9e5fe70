"""The gamma distribution."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch._C import _standard_gamma
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.utils import Shape, _tiny

__all__ = ["Gamma"]


class Gamma(Parametric, ExponentialFamily):
    """The wait for `concentration` events that come at a constant `rate`."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    _mean_carrier_measure = 0
    concentration: Tensor
    rate: Tensor

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(
            self._keep(concentration=concentration, rate=rate), validate_args=validate_args
        )

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return (self.concentration - 1).clamp(min=0) / self.rate

    @property
    def variance(self) -> Tensor:
        return self.concentration / self.rate.square()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        standard = _standard_gamma(self.concentration.expand(self._extended_shape(sample_shape)))
        return (standard / self.rate).clamp(min=_tiny(standard))

    def log_prob(self, value: Tensor) -> Tensor:
        value = glasstorch.as_tensor(value, dtype=self.rate.dtype, device=self.rate.device)
        if self._validate_args:
            self._validate_sample(value)
        log_area = self.concentration.lgamma() - self.concentration * self.rate.log()
        return (self.concentration - 1).xlogy(value) - self.rate * value - log_area

    @validated
    def cdf(self, value: Tensor) -> Tensor:
        return glasstorch.igamma(self.concentration, self.rate * value)

    def entropy(self) -> Tensor:
        count = self.concentration
        return count + count.lgamma() - (count - 1) * count.digamma() - self.rate.log()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        power, slope = natural_params
        return (power + 1).lgamma() - (power + 1) * (-slope).log()
