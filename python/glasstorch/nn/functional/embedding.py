"""Lookups of class numbers: in a table of vectors, or as one-hot rows."""

import warnings

from glasstorch import _C
from glasstorch._C import one_hot
from glasstorch._tensor import Tensor

__all__ = ["embedding", "embedding_bag", "one_hot"]

_BAG_MODES = ("sum", "mean", "max")


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The rows of `weight` at the indices in `input`.

    Row `padding_idx` gets no gradient. With `max_norm`, the rows that are looked up are first
    shrunk, in place, to at most that norm. With `scale_grad_by_freq`, a row's gradient is the mean
    over its lookups and not the sum.
    """
    if sparse:
        raise NotImplementedError("embedding: sparse gradients are not supported; use sparse=False")
    if padding_idx is None:
        padding_idx = -1
    else:
        rows = weight.size(0)
        if not -rows <= padding_idx < rows:
            raise AssertionError(f"embedding: padding_idx {padding_idx} is not one of {rows} rows")
        padding_idx %= rows
    if max_norm is not None:
        _C.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return _C.embedding(weight, input, padding_idx, scale_grad_by_freq)


def _flat_bags(input: Tensor, offsets: Tensor | None) -> tuple[Tensor, Tensor]:
    """All the indices in one vector, and where each bag starts."""
    if input.dim() == 2:
        if offsets is not None:
            raise ValueError("embedding_bag: if input is 2D, then offsets has to be None")
        starts = _C.arange(input.size(0), device=input.device) * input.size(1)
        return input.flatten(), starts
    if input.dim() != 1:
        raise ValueError(f"embedding_bag: input has to be 1D or 2D, but is {input.dim()}D")
    if offsets is None or offsets.dim() != 1:
        raise ValueError("embedding_bag: if input is 1D, then offsets has to be a 1D Tensor")
    return input, offsets


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The sum, mean or maximum of each bag of `embedding`s, which are never stored.

    A bag is a row of a 2-D `input`, or the run of a 1-D one that starts at an offset. With
    `include_last_offset`, the last offset ends the last bag. Lookups of `padding_idx` are left out,
    and an empty bag gives zeros.
    """
    if input.is_floating_point() and not weight.is_floating_point():
        warnings.warn("embedding_bag: the indices now come before the weight", stacklevel=2)
        input, weight = weight, input
    if per_sample_weights is not None and per_sample_weights.shape != input.shape:
        raise ValueError(
            f"embedding_bag: per_sample_weights has shape {list(per_sample_weights.shape)}, "
            f"but must have the same shape as the input, {list(input.shape)}"
        )
    if weight.dim() != 2:
        raise ValueError(f"embedding_bag: weight has to be a 2D Tensor, but is {weight.dim()}D")
    indices, offsets = _flat_bags(input, offsets)
    if mode not in _BAG_MODES:
        raise ValueError(f"embedding_bag: mode has to be one of sum, mean or max, not {mode!r}")
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ValueError("embedding_bag: max mode supports neither scale_grad_by_freq nor sparse")
    if sparse:
        raise NotImplementedError(
            "embedding_bag: sparse gradients are not supported; use sparse=False"
        )
    if per_sample_weights is not None:
        if mode != "sum":
            raise NotImplementedError(
                f"embedding_bag: per_sample_weights is only supported for mode='sum', not {mode!r}"
            )
        per_sample_weights = per_sample_weights.flatten()
    if max_norm is not None:
        _C.embedding_renorm_(weight.detach(), input, max_norm, norm_type)
    return _C.embedding_bag(
        weight,
        indices,
        offsets,
        scale_grad_by_freq,
        _BAG_MODES.index(mode),
        per_sample_weights=per_sample_weights,
        include_last_offset=include_last_offset and input.dim() == 1,
        padding_idx=padding_idx,
    )[0]
