"""Distributions whose log-density is `<eta, t(x)> - A(eta) + k(x)`."""

from __future__ import annotations

from collections.abc import Sequence

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.utils import _sum_rightmost

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """A subclass gives eta, A and the mean of k, and gets its entropy and KL divergence.

    Both need only the mean of t(x), which is the gradient of A.
    """

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise self._undefined("_natural_params")

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        raise self._undefined("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Tensor | float:
        raise self._undefined("_mean_carrier_measure")

    def _mean_statistic(self, weights: Sequence[Tensor]) -> Tensor:
        """The mean of `<weights, t(x)>`."""
        natural = self._natural_params
        tracked = glasstorch.is_grad_enabled() and any(each.requires_grad for each in natural)
        with glasstorch.inference_mode(False), glasstorch.enable_grad():
            # Copies, so that each gradient is partial even if one parameter is made from another.
            free = [each.clone().requires_grad_() for each in natural]
            total = self._log_normalizer(*free).sum()
            means = glasstorch.autograd.grad(total, free, create_graph=tracked)
        terms = [
            _sum_rightmost(weight * mean, max(mean.dim() - len(self._batch_shape), 0))
            for weight, mean in zip(weights, means, strict=True)
        ]
        return sum(terms[1:], terms[0])

    def entropy(self) -> Tensor:
        carrier, natural = self._mean_carrier_measure, self._natural_params
        return self._log_normalizer(*natural) - self._mean_statistic(natural) - carrier
