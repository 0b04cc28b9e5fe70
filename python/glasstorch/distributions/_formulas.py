"""Pieces of mathematics that several distributions use."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor


def log_factorial(count: Tensor) -> Tensor:
    """log(count!)"""
    return glasstorch.lgamma(glasstorch.as_tensor(count) + 1)


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    """The logarithm of the beta function."""
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def ratio_or(top: Tensor, bottom: Tensor, otherwise: float) -> Tensor:
    """`top / bottom` where `bottom` is positive. Elsewhere `otherwise`, with a gradient of 0."""
    diverges = bottom <= 0
    return (top / bottom.masked_fill(diverges, 1)).masked_fill(diverges, otherwise)
