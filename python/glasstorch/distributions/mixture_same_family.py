"""Mixtures of distributions of one type."""

from __future__ import annotations

from typing import Any

import glasstorch
from glasstorch import Size, Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.categorical import Categorical
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.utils import Shape

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Parametric):
    """A draw from one of the components, which lie along their last batch dimension.

    `mixture_distribution` is the `Categorical` that chooses it.
    """

    arg_constraints: Any = {}

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        weights, components = mixture_distribution, component_distribution
        if not isinstance(weights, Categorical) or not isinstance(components, Distribution):
            raise ValueError(
                "a mixture takes a Categorical and a Distribution, not "
                f"{type(weights).__name__} and {type(components).__name__}"
            )
        *outer, count = weights.logits.shape
        batch = components.batch_shape[:-1]
        pairs = zip(reversed(outer), reversed(batch), strict=False)
        if components.batch_shape[-1] != count or any(a != b and 1 not in (a, b) for a, b in pairs):
            raise ValueError(
                f"weights of shape {list(weights.logits.shape)} do not fit components of batch "
                f"shape {list(components.batch_shape)}"
            )
        self._mixture_distribution, self._component_distribution = weights, components
        super().__init__(batch, components.event_shape, validate_args=validate_args)

    @property
    def mixture_distribution(self) -> Categorical:
        """The distribution that chooses a component."""
        return self._mixture_distribution

    @property
    def component_distribution(self) -> Distribution:
        """The components."""
        return self._component_distribution

    def _expanded_parts(self, batch_shape: Size) -> dict[str, Distribution]:
        components = self.component_distribution
        return {
            "_mixture_distribution": self.mixture_distribution.expand(batch_shape),
            "_component_distribution": components.expand(batch_shape + components.batch_shape[-1:]),
        }

    @constraints.dependent_property
    def support(self) -> Any:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    @property
    def _component_dim(self) -> int:
        return -1 - len(self.event_shape)

    def _pad(self, x: Tensor) -> Tensor:
        """Make room for the components."""
        return x.unsqueeze(self._component_dim)

    def _over_events(self, each: Tensor) -> Tensor:
        return each.reshape((*each.shape, *(1 for _ in self.event_shape)))

    def _average(self, each: Tensor) -> Tensor:
        return (self._over_events(self.mixture_distribution.probs) * each).sum(self._component_dim)

    @property
    def mean(self) -> Tensor:
        return self._average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        components = self.component_distribution
        return self._average(components.variance + (components.mean - self._pad(self.mean)) ** 2)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        weights = self.mixture_distribution
        if weights.batch_shape != self.batch_shape:  # each mixture makes a choice of its own
            weights = weights.expand(
                glasstorch.broadcast_shapes(weights.batch_shape, self.batch_shape)
            )
        chosen = self._pad(self._over_events(weights.sample(sample_shape)))
        draws = self.component_distribution.sample(sample_shape)
        return draws.take_along_dim(chosen, self._component_dim).squeeze(self._component_dim)

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(self._pad(value))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._average(self.component_distribution.cdf(self._pad(value)))

    def __repr__(self) -> str:
        return (
            f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
        )
