"""The beta distribution."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import log_beta
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.dirichlet import Dirichlet
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.utils import Shape, lazy_property

__all__ = ["Beta"]


class Beta(Parametric, ExponentialFamily):
    """A share in [0, 1], which `concentration1` pulls towards 1 and `concentration0` towards 0."""

    arg_constraints = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True
    concentration1: Tensor
    concentration0: Tensor

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            self._keep(concentration1=concentration1, concentration0=concentration0),
            validate_args=validate_args,
        )

    @lazy_property
    def _dirichlet(self) -> Dirichlet:
        """The distribution of the share and its complement."""
        pair = glasstorch.stack([self.concentration1, self.concentration0], -1)
        return Dirichlet(pair, validate_args=False)

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def mode(self) -> Tensor:
        return self._dirichlet.mode[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.variance[..., 0]

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        return self._dirichlet.log_prob(glasstorch.stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.concentration1, self.concentration0

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return log_beta(*natural_params)
