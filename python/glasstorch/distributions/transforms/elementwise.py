"""Transforms of single numbers."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions.constraints import Constraint
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.transforms.base import Transform
from glasstorch.distributions.transforms.combined import with_rank
from glasstorch.distributions.utils import Shape, _sum_rightmost, broadcast_all
from glasstorch.nn.functional import logsigmoid, softplus


def inside_unit_interval(value: Tensor) -> Tensor:
    """`value`, kept off 0 and 1, where its logit is infinite."""
    limits = glasstorch.finfo(value.dtype)
    return value.clamp(limits.tiny, 1 - limits.eps)


def log_tanh_slope(x: Tensor) -> Tensor:
    """log(1 - tanh(x)²), which stays finite where tanh rounds to 1."""
    return 2 * (math.log(2) + x + logsigmoid(-2 * x))


class _Rising(Transform):
    """A rising function of all real numbers, with no parameters."""

    domain = constraints.real
    bijective = True
    sign = 1
    _compared = ()


class ExpTransform(_Rising):
    """y = exp(x)"""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(_Rising):
    """y = 1 / (1 + exp(-x))"""

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return inside_unit_interval(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x) + logsigmoid(-x)


class SoftplusTransform(_Rising):
    """y = log(1 + exp(x))"""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return logsigmoid(x)


class TanhTransform(_Rising):
    """y = tanh(x). Large inputs round to ±1, so use `cache_size=1` to get them back."""

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return log_tanh_slope(x)


class AbsTransform(Transform):
    """y = |x|. Its inverse gives the positive one of the two inputs."""

    domain = constraints.real
    codomain = constraints.positive
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Broadcasting(Transform):
    """A bijection whose parameters, which are its `_compared`, broadcast with its input."""

    bijective = True

    def forward_shape(self, shape: Shape) -> Shape:
        shapes = (getattr(getattr(self, name), "shape", ()) for name in self._compared or ())
        return glasstorch.broadcast_shapes(shape, *shapes)

    inverse_shape = forward_shape


class PowerTransform(_Broadcasting):
    """y = x ** exponent"""

    domain = codomain = constraints.positive
    _compared = ("exponent",)

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    sign = property(lambda self: self.exponent.sign())

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** self.exponent.reciprocal()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y / x * self.exponent).abs().log()


class AffineTransform(_Broadcasting):
    """y = loc + scale * x, with the last `event_dim` dimensions as one event."""

    _compared = ("loc", "scale", "event_dim")

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim

    @constraints.dependent_property(is_discrete=False)
    def domain(self) -> Constraint:
        return with_rank(constraints.real, self._event_dim)

    codomain = domain

    @property
    def sign(self) -> Tensor | int:
        scale = self.scale
        return scale.sign() if isinstance(scale, Tensor) else int(scale > 0) - int(scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        if isinstance(self.scale, Tensor):
            each = broadcast_all(self.scale.abs().log(), x)[0]
        else:
            each = glasstorch.full_like(x, math.log(abs(self.scale)))
        return _sum_rightmost(each, self._event_dim)


class CumulativeDistributionTransform(Transform):
    """y = distribution.cdf(x), which makes that distribution's samples uniform."""

    bijective = True
    codomain = constraints.unit_interval
    sign = 1

    def __init__(self, distribution: Distribution, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution = distribution

    domain = property(lambda self: self.distribution.support)

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)
