"""The half-normal distribution."""

from __future__ import annotations

import math

from glasstorch import Tensor
from glasstorch.distributions._folded import Folded
from glasstorch.distributions.normal import Normal
from glasstorch.distributions.transforms import AbsTransform

__all__ = ["HalfNormal"]


class HalfNormal(Folded):
    """The absolute value of a `Normal(0, scale)` variable."""

    def __init__(self, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(self._whole(Normal, scale), AbsTransform(), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return math.sqrt(2 / math.pi) * self.scale

    @property
    def variance(self) -> Tensor:
        return (1 - 2 / math.pi) * self.scale.square()
