"""The half-Cauchy distribution."""

from __future__ import annotations

import math

from glasstorch import Tensor
from glasstorch.distributions._folded import Folded
from glasstorch.distributions.cauchy import Cauchy
from glasstorch.distributions.transforms import AbsTransform

__all__ = ["HalfCauchy"]


class HalfCauchy(Folded):
    """The absolute value of a `Cauchy(0, scale)` variable."""

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(self._whole(Cauchy, scale), AbsTransform(), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.scale.new_full(self.batch_shape, math.inf)

    @property
    def variance(self) -> Tensor:
        return self.scale.new_full(self.batch_shape, math.inf)
