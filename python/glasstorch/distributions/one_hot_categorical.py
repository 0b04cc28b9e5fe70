"""Categorical distributions whose values are one-hot vectors."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Choices
from glasstorch.distributions._parametric import validated
from glasstorch.distributions.utils import Shape

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]


class OneHotCategorical(Choices):
    """A vector of zeros, with a 1 at an index drawn from `Categorical(probs, logits)`."""

    support = constraints.one_hot
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        batch_shape = self._keep_choices(probs, logits)
        super().__init__(batch_shape, (self._num_events,), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self.probs.argmax(-1))

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def _one_hot(self, index: Tensor) -> Tensor:
        blank = self._param.new_zeros((*index.shape, self._num_events))
        return blank.scatter_(-1, index.unsqueeze(-1), 1)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._one_hot(self._choose(sample_shape))

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_chance_of(value.max(-1).indices)

    def entropy(self) -> Tensor:
        return self._trial_entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        indices = glasstorch.arange(self._num_events, device=self._param.device)
        return self._enumerated(self._one_hot(indices), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """Its `rsample` is one-hot, but has the gradient of `probs` (Bengio et al., 2013)."""

    has_rsample = True

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.probs - self.probs.detach() + self.sample(sample_shape)
