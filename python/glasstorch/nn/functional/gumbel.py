"""A differentiable stand-in for drawing a category."""

from __future__ import annotations

import warnings

from glasstorch import _C
from glasstorch._C import Tensor

__all__ = ["gumbel_softmax"]


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """The softmax, at temperature `tau`, of `logits` plus Gumbel noise (Jang et al., 2017).

    With `hard` the result is one-hot, and its gradient is still that of the softmax.
    """
    if eps != 1e-10:
        warnings.warn("gumbel_softmax: `eps` is deprecated and has no effect", stacklevel=2)
    waits = logits.new_empty(logits.shape).exponential_()
    soft = ((logits - waits.log()) / tau).softmax(dim)
    if not hard:
        return soft
    winners = _C.zeros_like(soft).scatter_(dim, soft.argmax(dim, keepdim=True), 1)
    return winners + (soft - soft.detach())
