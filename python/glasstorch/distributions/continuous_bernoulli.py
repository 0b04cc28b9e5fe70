"""The continuous Bernoulli distribution (Loaiza-Ganem and Cunningham, 2019)."""

from __future__ import annotations

import math
from collections.abc import Callable

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Chances
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.utils import Shape

__all__ = ["ContinuousBernoulli"]

# log((exp(t) - 1) / t) as a power series in t. Its derivatives are the mean and the variance.
_SERIES = {1: 1 / 2, 2: 1 / 24, 4: -1 / 2880, 6: 1 / 181440, 8: -1 / 9676800}
_SERIES_REACH = 0.2


class ContinuousBernoulli(Chances, ExponentialFamily):
    """A number in [0, 1] whose density is in proportion to `exp(logits * x)`.

    The closed forms are 0 / 0 at even odds, so series stand in, at least for `probs` within `lims`.
    """

    support = constraints.unit_interval
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._lims = lims
        super().__init__(self._keep_chances(probs, logits), validate_args=validate_args)

    def _is_even(self) -> Tensor:
        return (self.probs > self._lims[0]) & (self.probs <= self._lims[1]) | (self.logits == 0)

    def _cumulant(
        self, order: int, tilt: Tensor, closed_form: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """A derivative of the log-normalizer."""
        is_near = self._is_even() | (tilt.abs() < _SERIES_REACH)
        near, far = tilt.masked_fill(~is_near, 0), tilt.masked_fill(is_near, 1)
        terms = [
            weight * math.perm(power, order) * near ** (power - order)
            for power, weight in _SERIES.items()
            if power >= order
        ]
        return glasstorch.where(is_near, sum(terms[1:], terms[0]), closed_form(far))

    @property
    def mean(self) -> Tensor:
        return self._cumulant(1, self.logits, lambda t: (1 + 1 / (t / 2).tanh()) / 2 - 1 / t)

    @property
    def variance(self) -> Tensor:
        return self._cumulant(2, self.logits, lambda t: t**-2 - ((t / 2).tanh() ** -2 - 1) / 4)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self._blank(self.logits, sample_shape).uniform_())

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        return self.logits * value - self._log_normalizer(self.logits)

    def _from_the_peak(
        self, x: Tensor, closed_form: Callable[[Tensor, Tensor], Tensor], near: Tensor
    ) -> Tensor:
        """`closed_form` is for a falling density, which cannot overflow. Others are mirrored."""
        is_even, rises = self._is_even(), self.logits > 0
        fall = -self.logits.masked_fill(is_even, 1).abs()
        far = closed_form(glasstorch.where(rises, 1 - x, x), fall)
        return glasstorch.where(is_even, near, glasstorch.where(rises, 1 - far, far))

    @validated
    def cdf(self, value: Tensor) -> Tensor:
        x, tilt = value.clamp(0, 1), self.logits
        near = x - tilt * x * (1 - x) * (1 / 2 - tilt * (1 - 2 * x) / 12)
        return self._from_the_peak(x, lambda x, t: (t * x).expm1() / t.expm1(), near)

    def icdf(self, value: Tensor) -> Tensor:
        tilt = self.logits
        near = value + tilt * value * (1 - value) * (1 / 2 + tilt * (1 - 2 * value) / 6)
        point = self._from_the_peak(value, lambda u, t: (u * t.expm1()).log1p() / t, near)
        return point.clamp(0, 1)

    def entropy(self) -> Tensor:
        return self._log_normalizer(self.logits) - self.logits * self.mean

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return self._cumulant(
            0, natural_params[0], lambda t: t.relu() + ((-t.abs()).expm1() / -t.abs()).log()
        )
