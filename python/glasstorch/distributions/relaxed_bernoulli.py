"""Smooth stand-ins for a Bernoulli variable (Maddison et al., 2017)."""

from __future__ import annotations

from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._chances import Chances
from glasstorch.distributions._parametric import validated
from glasstorch.distributions._relaxed import Relaxed
from glasstorch.distributions.transforms import SigmoidTransform
from glasstorch.distributions.utils import Shape, _as_tensors, clamp_probs
from glasstorch.nn.functional import logsigmoid

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(Chances):
    """The logit of a `RelaxedBernoulli` variable: (logits + logistic noise) / temperature."""

    support = constraints.real

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(self._keep_chances(probs, logits), validate_args=validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = clamp_probs(self._blank(self.logits, sample_shape).uniform_()).logit()
        return (self.logits + noise) / self.temperature

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        temperature = _as_tensors((self.logits, self.temperature))[1]
        noise = value * temperature - self.logits
        return logsigmoid(noise) + logsigmoid(-noise) + temperature.log()


class RelaxedBernoulli(Relaxed):
    """A number in (0, 1) that tends to a `Bernoulli` variable as `temperature` falls to 0."""

    arg_constraints = Chances.arg_constraints
    support = constraints.unit_interval

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args=False)
        super().__init__(base, SigmoidTransform(), validate_args=validate_args)
