"""The Weibull distribution."""

from __future__ import annotations

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions.exponential import Exponential
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.transforms import AffineTransform, PowerTransform, Transform
from glasstorch.distributions.utils import euler_constant

__all__ = ["Weibull"]


class Weibull(TransformedDistribution):
    """A lifetime whose hazard is a power of age: `scale * wait ** (1 / concentration)`."""

    arg_constraints = {"scale": constraints.positive, "concentration": constraints.positive}
    support = constraints.positive
    scale: Tensor
    concentration: Tensor

    def __init__(
        self,
        scale: Tensor | float,
        concentration: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        shape = self._keep(scale=scale, concentration=concentration)
        wait = Exponential(self.scale.new_ones(shape), validate_args=False)
        steps: list[Transform] = [
            PowerTransform(1 / self.concentration),
            AffineTransform(0, self.scale),
        ]
        super().__init__(wait, steps, validate_args=validate_args)

    def _moment(self, order: int) -> Tensor:
        return self.scale**order * (1 + order / self.concentration).lgamma().exp()

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def mode(self) -> Tensor:
        return self.scale * (1 - 1 / self.concentration).clamp(min=0) ** (1 / self.concentration)

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self._moment(1).square()

    def entropy(self) -> Tensor:
        return (
            1
            + (self.scale / self.concentration).log()
            + euler_constant * (1 - 1 / self.concentration)
        )
