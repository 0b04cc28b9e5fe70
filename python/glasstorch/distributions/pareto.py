"""The Pareto distribution."""

from __future__ import annotations

import math
from typing import Any

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._formulas import ratio_or
from glasstorch.distributions.exponential import Exponential
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.transforms import AffineTransform, ExpTransform

__all__ = ["Pareto"]


class Pareto(TransformedDistribution):
    """A power law from `scale` up, whose tail beyond x has probability `(scale / x) ** alpha`."""

    arg_constraints = {"alpha": constraints.positive, "scale": constraints.positive}
    scale: Tensor
    alpha: Tensor

    def __init__(
        self, scale: Tensor | float, alpha: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self._keep(scale=scale, alpha=alpha)
        base = Exponential(self.alpha, validate_args=False)
        super().__init__(
            base, [ExpTransform(), AffineTransform(0, self.scale)], validate_args=validate_args
        )

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        return constraints.greater_than_eq(self.scale)

    @property
    def mean(self) -> Tensor:
        return ratio_or(self.alpha * self.scale, self.alpha - 1, math.inf)

    @property
    def mode(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        excess = self.alpha - 1
        return ratio_or(self.alpha * self.scale.square(), excess.square() * (excess - 1), math.inf)

    def entropy(self) -> Tensor:
        return 1 + 1 / self.alpha + (self.scale / self.alpha).log()
