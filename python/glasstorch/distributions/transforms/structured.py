"""Transforms of whole vectors and matrices."""

from __future__ import annotations

import glasstorch
from glasstorch import Size, Tensor, linalg
from glasstorch.distributions import constraints
from glasstorch.distributions.constraints import Constraint
from glasstorch.distributions.transforms.base import Transform
from glasstorch.distributions.transforms.elementwise import inside_unit_interval, log_tanh_slope
from glasstorch.distributions.utils import (
    Shape,
    _tiny,
    _triangle_size,
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)
from glasstorch.nn.functional import logsigmoid, pad


def _split(shape: Shape, rank: int) -> tuple[Size, Size]:
    """The batch shape, and the event shape of this rank."""
    if len(shape) < rank:
        raise ValueError(f"shape {list(shape)} has too few dimensions: an event has {rank}")
    return Size(shape[: len(shape) - rank]), Size(shape[len(shape) - rank :])


def _previous(running: Tensor) -> Tensor:
    """What is left of a stick of length 1 before each break, from what is left after it."""
    return pad(running[..., :-1], (1, 0), value=1)


class ReshapeTransform(Transform):
    """Reshapes the last dimensions from `in_shape` to `out_shape`."""

    bijective = True
    _compared = ("in_shape", "out_shape")

    def __init__(self, in_shape: Shape, out_shape: Shape, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if self.in_shape.numel() != self.out_shape.numel():
            raise ValueError(f"{in_shape} and {out_shape} have different numbers of elements")

    @constraints.dependent_property
    def domain(self) -> Constraint:
        return constraints.independent(constraints.real, len(self.in_shape))

    @constraints.dependent_property
    def codomain(self) -> Constraint:
        return constraints.independent(constraints.real, len(self.out_shape))

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(_split(x.shape, len(self.in_shape))[0] + self.out_shape)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(_split(y.shape, len(self.out_shape))[0] + self.in_shape)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(_split(x.shape, len(self.in_shape))[0])

    def forward_shape(self, shape: Shape) -> Shape:
        return _with_ending(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return _with_ending(shape, self.out_shape, self.in_shape)


def _with_ending(shape: Shape, old: Size, new: Size) -> Shape:
    batch, event = _split(shape, len(old))
    if event != old:
        raise ValueError(f"shape {list(shape)} does not end in {list(old)}")
    return batch + new


class SoftmaxTransform(Transform):
    """Maps vectors onto the simplex. It is not a bijection: see `StickBreakingTransform`."""

    domain = constraints.real_vector
    codomain = constraints.simplex
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def forward_shape(self, shape: Shape) -> Shape:
        batch, event = _split(shape, 1)
        return batch + event

    inverse_shape = forward_shape


class StickBreakingTransform(Transform):
    """Maps n numbers to n + 1 shares: each breaks its part off what is left of a stick."""

    domain = constraints.real_vector
    codomain = constraints.simplex
    bijective = True
    _compared = ()

    @staticmethod
    def _even_odds(x: Tensor) -> Tensor:
        """The shift that makes zeros break the stick into equal shares."""
        return glasstorch.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        parts = pad(inside_unit_interval((x - self._even_odds(x)).sigmoid()), (0, 1), value=1)
        return parts * _previous((1 - parts).cumprod(-1))

    def _inverse(self, y: Tensor) -> Tensor:
        broken = y[..., :-1]
        left = (1 - broken.cumsum(-1)).clamp(min=_tiny(y))
        return broken.log() - left.log() + self._even_odds(broken)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y[..., :-1].log() + logsigmoid(self._even_odds(x) - x)).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        batch, (length,) = _split(shape, 1)
        return Size((*batch, length + 1))

    def inverse_shape(self, shape: Shape) -> Shape:
        batch, (length,) = _split(shape, 1)
        return Size((*batch, length - 1))


class CorrCholeskyTransform(Transform):
    """Maps n(n - 1)/2 numbers to the Cholesky factor of a correlation matrix.

    The squares of each row break a stick of length 1, in parts that are tanh(x)².
    """

    domain = constraints.real_vector
    codomain = constraints.corr_cholesky
    bijective = True
    _compared = ()

    @staticmethod
    def _squares_left(y: Tensor) -> Tensor:
        return tril_matrix_to_vec(_previous(1 - y.square().cumsum(-1)), -1)

    def _call(self, x: Tensor) -> Tensor:
        limit = 1 - glasstorch.finfo(x.dtype).eps
        parts = vec_to_tril_matrix(x.tanh().clamp(-limit, limit), -1)
        left = _previous((1 - parts.square()).sqrt().cumprod(-1))
        return (parts + glasstorch.eye(parts.shape[-1], dtype=x.dtype, device=x.device)) * left

    def _inverse(self, y: Tensor) -> Tensor:
        return (tril_matrix_to_vec(y, -1) * self._squares_left(y).rsqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self._squares_left(y).log() / 2 + log_tanh_slope(x)).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        batch, (count,) = _split(shape, 1)
        size = _triangle_size(count, -1)
        return Size((*batch, size, size))

    def inverse_shape(self, shape: Shape) -> Shape:
        batch, (rows, columns) = _split(shape, 2)
        if rows != columns:
            raise ValueError(f"expected square matrices, but got shape {list(shape)}")
        return Size((*batch, rows * (rows - 1) // 2))


class LowerCholeskyTransform(Transform):
    """Keeps what is below the diagonal of a matrix, and takes the exponential of the diagonal."""

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.lower_cholesky
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.diagonal(0, -2, -1).exp().diag_embed() + x.tril(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.diagonal(0, -2, -1).log().diag_embed() + y.tril(-1)


class PositiveDefiniteTransform(Transform):
    """Maps a matrix to the one whose Cholesky factor is its `LowerCholeskyTransform`."""

    domain = constraints.independent(constraints.real, 2)
    codomain = constraints.positive_definite
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(linalg.cholesky(y))
