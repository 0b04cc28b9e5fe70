"""The spellings of `einsum` and `tensordot`. The work is in src/ops/einsum.cpp."""

import string
from collections.abc import Sequence
from types import EllipsisType
from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor

__all__ = ["einsum", "tensordot"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _spell(subscripts: Sequence[int | EllipsisType]) -> str:
    for item in subscripts:
        if item is not ... and not 0 <= item < len(_LETTERS):
            raise ValueError(f"einsum: a subscript must be from 0 to 51, or ..., but is {item}")
    return "".join("..." if item is ... else _LETTERS[item] for item in subscripts)


def einsum(*args: Any) -> Tensor:
    """Sum the products of tensors' elements, as subscripts describe.

    Call it as `einsum("ij,jk->ik", a, b)`, as `einsum("ij,jk->ik", [a, b])`, or with numbers for
    subscripts as `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
    """
    if len(args) >= 2 and isinstance(args[0], Tensor):
        equation = ",".join(map(_spell, args[1::2]))
        if len(args) % 2 == 1:
            equation += "->" + _spell(args[-1])
        return _C._einsum(equation, args[:-1:2])
    operands = args[1] if len(args) == 2 and isinstance(args[1], list | tuple) else args[1:]
    if not operands:
        raise ValueError("einsum: expected an equation and at least one operand")
    return _C._einsum(args[0], operands)


def tensordot(
    a: Tensor,
    b: Tensor,
    dims: int | Sequence[Sequence[int]] | Tensor = 2,
    out: Tensor | None = None,
) -> Tensor:
    """Sum the products of two tensors over pairs of their dimensions.

    `dims` is a list of dimensions for each tensor, or a count: that many of the last dimensions of
    `a` meet the first ones of `b`.
    """
    pairs: Any = dims
    if isinstance(dims, Tensor):
        pairs = int(dims.item()) if dims.numel() == 1 else dims.tolist()
    if isinstance(pairs, int):
        if not 0 <= pairs <= min(a.dim(), b.dim()):
            raise RuntimeError(
                f"tensordot: cannot contract {pairs} dimensions of tensors with shapes "
                f"{list(a.shape)} and {list(b.shape)}"
            )
        pairs = list(range(-pairs, 0)), list(range(pairs))
    if not isinstance(pairs, list | tuple) or len(pairs) != 2:
        raise RuntimeError(f"tensordot: dims must be a count or two lists, but is {dims!r}")
    if out is None:
        return _C._tensordot(a, b, pairs[0], pairs[1])
    return _C._tensordot(a, b, pairs[0], pairs[1], out=out)
