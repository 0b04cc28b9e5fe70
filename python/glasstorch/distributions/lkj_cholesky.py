"""The distribution of Lewandowski, Kurowicka and Joe (2009) over correlation matrices."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.beta import Beta
from glasstorch.distributions.utils import Shape, _tiny

__all__ = ["LKJCholesky"]


class LKJCholesky(Parametric):
    """The Cholesky factor of a correlation matrix C of density det(C) ** (concentration - 1).

    The rows are independent. Row i, counting from 0, has i elements left of the diagonal: their
    direction is uniform, and their squared length has a beta distribution.
    """

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky
    concentration: Tensor

    def __init__(
        self, dim: int, concentration: Tensor | float = 1.0, validate_args: bool | None = None
    ) -> None:
        if dim < 2:
            raise ValueError(f"dim must be at least 2, but it is {dim}")
        self.dim = dim
        super().__init__(
            self._keep(concentration=concentration), (dim, dim), validate_args=validate_args
        )

    def _row_concentrations(self) -> tuple[Tensor, Tensor]:
        """The two parameters of each row's beta distribution."""
        concentration = self.concentration.unsqueeze(-1)
        rows = glasstorch.arange(self.dim, dtype=concentration.dtype, device=concentration.device)
        rows = rows.clamp(min=1)  # row 0 has no elements to scale, so any draw will do for it
        return rows / 2, concentration + (self.dim - 1 - rows) / 2

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        squares = Beta(*self._row_concentrations(), validate_args=False).sample(sample_shape)
        noise = self._blank(squares, sample_shape).normal_().tril(-1)
        lengths = noise.square().sum(-1).clamp(min=_tiny(noise))
        squares[..., 0] = 0
        below = noise * (squares / lengths).sqrt().unsqueeze(-1)
        return below + (1 - squares).sqrt().diag_embed()

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        half_count, rest = (each[..., 1:] for each in self._row_concentrations())
        log_area = half_count * math.log(math.pi) + rest.lgamma() - (rest + half_count).lgamma()
        return (2 * (rest - 1) * value.diagonal(0, -2, -1)[..., 1:].log() - log_area).sum(-1)
