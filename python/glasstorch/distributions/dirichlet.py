"""The Dirichlet distribution."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch._C import _sample_dirichlet
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.utils import Shape

__all__ = ["Dirichlet"]


class Dirichlet(Parametric, ExponentialFamily):
    """Shares that sum to 1, with means in proportion to each row of `concentration`."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True
    _mean_carrier_measure = 0
    _ranks = {"concentration": 1}
    concentration: Tensor

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        batch_shape = self._keep(concentration=concentration)
        super().__init__(batch_shape, concentration.shape[-1:], validate_args=validate_args)

    def _total(self) -> Tensor:
        return self.concentration.sum(-1, keepdim=True)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self._total()

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp(min=0)
        # If all are below 1, the density is infinite in every corner, and we name the first.
        corner = glasstorch.zeros_like(excess)
        corner[..., 0] = (self.concentration < 1).all(-1)
        return (excess + corner) / (excess + corner).sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        total = self._total()
        return self.concentration / total * (total - self.concentration) / (total * (total + 1))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return _sample_dirichlet(self.concentration.expand(self._extended_shape(sample_shape)))

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        powers = (self.concentration - 1).xlogy(value).sum(-1)
        return powers - self._log_normalizer(self.concentration)

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self._total().digamma()

    def entropy(self) -> Tensor:
        powers = ((self.concentration - 1) * self._mean_log()).sum(-1)
        return self._log_normalizer(self.concentration) - powers

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        (concentration,) = natural_params
        return concentration.lgamma().sum(-1) - concentration.sum(-1).lgamma()
