"""Lookups of class numbers: in a table of vectors, or as one-hot rows."""

from glasstorch import _C
from glasstorch._C import one_hot
from glasstorch._tensor import Tensor

__all__ = ["embedding", "one_hot"]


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
