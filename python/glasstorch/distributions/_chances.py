"""The bases of the distributions that take either `probs` or `logits`."""

from __future__ import annotations

from typing import Any, ClassVar

import glasstorch
from glasstorch import Size, Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, the_one_given
from glasstorch.distributions.utils import Shape, lazy_property, logits_to_probs, probs_to_logits
from glasstorch.nn.functional import logsigmoid


class Chances(Parametric):
    """The chance of a success. Whichever form was not given is computed at its first use."""

    arg_constraints: Any = {"probs": constraints.unit_interval, "logits": constraints.real}
    _is_binary: ClassVar[bool] = True

    def _keep_chances(
        self, probs: Tensor | float | None, logits: Tensor | float | None, **others: Tensor | float
    ) -> Size:
        name, given = the_one_given(probs=probs, logits=logits)
        self._is_logits = name == "logits"
        # Subclasses that mask their logits call `__init__` again.
        for stale in ("probs", "logits", "_param"):
            vars(self).pop(stale, None)
        return self._keep(**{name: given}, **others)

    @lazy_property
    def probs(self) -> Tensor:
        """The probabilities."""
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a success, or the log-probabilities of the categories."""
        return probs_to_logits(self.probs, self._is_binary)

    @lazy_property
    def _param(self) -> Tensor:
        return self.logits if self._is_logits else self.probs

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and `logits`."""
        return self._param.shape

    def _log_chance(self, successes: Tensor | float, failures: Tensor | float) -> Tensor:
        """The log-probability of one sequence of trials with these outcomes."""
        return successes * logsigmoid(self.logits) + failures * logsigmoid(-self.logits)

    def _trial_entropy(self) -> Tensor:
        return -self._log_chance(self.probs, 1 - self.probs)


class Choices(Chances):
    """The chances of several categories, along the last dimension. They are normalised."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    _is_binary = False
    _ranks = {"probs": 1, "logits": 1}

    def _keep_choices(self, probs: Tensor | None, logits: Tensor | None) -> Size:
        batch_shape = self._keep_chances(probs, logits)
        if probs is not None:
            self.probs = probs / probs.sum(-1, keepdim=True)
        else:
            self.logits = self.logits.log_softmax(-1)
        self._num_events = self.param_shape[-1]
        return batch_shape

    def _choose(self, sample_shape: Shape) -> Tensor:
        """Indices of categories, shaped `sample_shape + batch_shape`."""
        rows = self.probs.reshape(-1, self._num_events)
        chosen = rows.multinomial(Size(sample_shape).numel(), replacement=True)
        return chosen.t().reshape((*sample_shape, *self._batch_shape))

    def _log_chance_of(self, index: Tensor) -> Tensor:
        index, logits = index.long().unsqueeze(-1), self.logits
        if index.shape[:-1] != logits.shape[:-1]:
            shape = glasstorch.broadcast_shapes(index.shape[:-1], logits.shape[:-1])
            index, logits = index.expand(*shape, 1), logits.expand(*shape, -1)
        return logits.gather(-1, index).squeeze(-1)

    def _trial_entropy(self) -> Tensor:
        # A masked category has a logit of -inf, which must not meet its probability of 0.
        finite = self.logits.clamp(min=glasstorch.finfo(self.logits.dtype).min)
        return -(self.probs * finite).sum(-1)
