"""The base of the distributions of a symmetric variable's absolute value."""

from __future__ import annotations

import math
from collections.abc import Callable

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.utils import _as_tensors


class Folded(TransformedDistribution):
    """The distribution of |x|, where x has a `_whole` distribution that is centred on 0."""

    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    scale: Tensor

    def _whole(self, family: Callable[..., Distribution], scale: Tensor | float) -> Distribution:
        self._keep(scale=scale)
        return family(0, self.scale, validate_args=False)

    @property
    def mode(self) -> Tensor:
        return glasstorch.zeros_like(self.scale)

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        value = _as_tensors((self.scale, value))[1]
        doubled: Tensor = self.base_dist.log_prob(value) + math.log(2)
        return doubled.masked_fill(value < 0, -math.inf)

    @validated
    def cdf(self, value: Tensor) -> Tensor:
        below: Tensor = self.base_dist.cdf(value)
        return 2 * below - 1

    def icdf(self, value: Tensor) -> Tensor:
        point: Tensor = self.base_dist.icdf((1 + value) / 2)
        return point

    def entropy(self) -> Tensor:
        whole: Tensor = self.base_dist.entropy()
        return whole - math.log(2)
