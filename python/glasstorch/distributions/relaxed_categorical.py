"""Smooth stand-ins for a one-hot variable (Maddison et al., 2017; Jang et al., 2017)."""

from __future__ import annotations

import math

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Choices
from glasstorch.distributions._parametric import validated
from glasstorch.distributions._relaxed import Relaxed
from glasstorch.distributions.transforms import ExpTransform
from glasstorch.distributions.utils import Shape, _as_tensors, clamp_probs

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(Choices):
    """The logarithm of a `RelaxedOneHotCategorical` variable."""

    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        batch_shape = self._keep_choices(probs, logits)
        super().__init__(batch_shape, (self._num_events,), validate_args=validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        waits = -clamp_probs(self._blank(self.logits, sample_shape).uniform_()).log()
        return ((self.logits - waits.log()) / self.temperature).log_softmax(-1)

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        temperature = _as_tensors((self.logits, self.temperature))[1]
        log_scale = math.lgamma(self._num_events) + (self._num_events - 1) * temperature.log()
        return (self.logits - value * temperature).log_softmax(-1).sum(-1) + log_scale


class RelaxedOneHotCategorical(Relaxed):
    """Shares that tend to a `OneHotCategorical` variable as `temperature` falls to 0."""

    arg_constraints = Choices.arg_constraints
    support = constraints.simplex

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args=validate_args)
        super().__init__(base, ExpTransform(), validate_args=validate_args)
