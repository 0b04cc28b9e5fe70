"""Softmax and its relatives, which here may be called without a dimension."""

import warnings

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch._types import dtype as _dtype

__all__ = ["log_softmax", "softmax", "softmin"]


def _implicit_dim(name: str, input: Tensor, stacklevel: int) -> int:
    """The dimension that old programs mean: 1 if there seems to be a batch, and otherwise 0."""
    dim = 0 if input.dim() in (0, 1, 3) else 1
    message = f"Implicit dimension choice for {name} is deprecated; pass dim={dim} to keep it"
    warnings.warn(message, stacklevel=stacklevel)
    return dim


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: _dtype | None = None
) -> Tensor:
    """The exponentials along `dim`, scaled to add up to 1."""
    if dim is None:
        dim = _implicit_dim("softmax", input, _stacklevel)
    return _C.softmax(input, dim, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: _dtype | None = None
) -> Tensor:
    """The logarithm of softmax, which stays accurate where softmax itself would round to 0."""
    if dim is None:
        dim = _implicit_dim("log_softmax", input, _stacklevel)
    return _C.log_softmax(input, dim, dtype)


def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: _dtype | None = None
) -> Tensor:
    """Softmax of the negated input, so that the smallest element gets the largest share."""
    if dim is None:
        dim = _implicit_dim("softmin", input, _stacklevel)
    return _C.softmax(-input, dim, dtype)
