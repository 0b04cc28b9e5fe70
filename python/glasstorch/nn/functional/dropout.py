"""Dropout of single elements and of whole channels."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from glasstorch import _C
from glasstorch._C import Tensor

__all__ = [
    "alpha_dropout",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
]


def _apply(
    op: Callable[[Tensor, float, bool], Tensor],
    input: Tensor,
    p: float,
    training: bool,
    inplace: bool,
    unbatched: bool = False,
) -> Tensor:
    if not 0 <= p <= 1:
        raise ValueError(f"the dropout probability has to be between 0 and 1, but it is {p}")
    if not training or p == 0:
        return input
    result = op(input.unsqueeze(0), p, True).squeeze(0) if unbatched else op(input, p, True)
    return input.copy_(result) if inplace else result


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """While training, zero each element with probability `p` and scale the rest by 1 / (1 - p)."""
    return _apply(_C.dropout, input, p, training, inplace)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of an input shaped (N, C, L) or (C, L)."""
    if input.dim() not in (2, 3):
        raise RuntimeError(f"dropout1d: needs a 2D or 3D input, not shape {list(input.shape)}")
    return _apply(_C.feature_dropout, input, p, training, inplace, unbatched=input.dim() == 2)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of an input shaped (N, C, H, W)."""
    if input.dim() != 4:
        warnings.warn(
            f"dropout2d: the input has shape {list(input.shape)}, not (N, C, H, W); its first two "
            "dimensions are taken as batch and channel",
            stacklevel=2,
        )
    return _apply(_C.feature_dropout, input, p, training, inplace)


def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Dropout of whole channels of an input shaped (N, C, D, H, W) or (C, D, H, W)."""
    if input.dim() not in (4, 5):
        warnings.warn(
            f"dropout3d: the input has shape {list(input.shape)}, not 4 or 5 dimensions; its first "
            "is taken as the channel",
            stacklevel=2,
        )
    return _apply(_C.feature_dropout, input, p, training, inplace, unbatched=input.dim() != 5)


def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Dropout that keeps the mean and variance of SELU activations."""
    return _apply(_C.alpha_dropout, input, p, training, inplace)


def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Alpha dropout of whole channels, which are the second dimension."""
    return _apply(_C.feature_alpha_dropout, input, p, training, inplace)
