"""The `_foreach_*` functions, which apply one op to each item of some lists.

An argument that is a list or a tuple has one item for each call, and any other is shared by all.
"""

from collections.abc import Callable
from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor

# These have a functional and an in-place form, which are the methods of the same names.
_METHODS = """
    abs acos add addcdiv addcmul asin atan ceil clamp_max clamp_min cos cosh div erf erfc exp expm1
    floor frac lerp lgamma log log10 log1p log2 mul neg pow reciprocal round rsqrt sigmoid sign sin
    sinh sqrt sub tan tanh trunc
"""


def _norm(tensor: Tensor, ord: float = 2, dtype: Any = None) -> Tensor:
    return _C._vector_norm(tensor, ord, dtype=dtype)


def _powsum(tensor: Tensor, ord: float = 2, dtype: Any = None) -> Tensor:
    return (tensor if dtype is None else tensor.to(dtype)).abs().pow(ord).sum()


def _scaled(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Any = 1) -> Tensor:
        return method(input, tensor1, tensor2, value=value)

    return call


_OPS: dict[str, Callable[..., Tensor]] = {
    **{
        name + form: getattr(Tensor, name + form) for name in _METHODS.split() for form in ("", "_")
    },
    **{name: getattr(Tensor, name) for name in ("clone", "copy_", "max", "mm", "zero_")},
    "maximum": Tensor.clamp_min,
    "maximum_": Tensor.clamp_min_,
    "minimum": Tensor.clamp_max,
    "minimum_": Tensor.clamp_max_,
    "norm": _norm,
    "pow": _C.pow,
    "powsum": _powsum,
}
_SCALED = ("addcdiv", "addcdiv_", "addcmul", "addcmul_")
_OPS |= {name: _scaled(_OPS[name]) for name in _SCALED}
# The names that PyTorch has for the operands after the first list.
_OPERAND_NAMES = (
    *("other", "scalar", "tensor1", "tensors1", "tensor2", "src", "exponent", "mat2"),
    *("scalars", "value", "weight", "weights"),
)


def _for_each(name: str, op: Callable[..., Tensor]) -> Callable[..., Any]:
    def function(*args: Any, **options: Any) -> Any:
        operands = [*args, *(options.pop(key) for key in _OPERAND_NAMES if key in options)]
        if name in _SCALED and isinstance(operands[-1], Tensor):
            operands[-1] = operands[-1].tolist()
        lengths = [len(each) for each in operands if isinstance(each, list | tuple)]
        if not lengths:
            raise TypeError(f"_foreach_{name} takes a list or a tuple of tensors")
        if not min(lengths) == max(lengths) > 0:
            raise RuntimeError(
                f"_foreach_{name}: the lists must have one length, of 1 or more, not {lengths}"
            )
        lists = [
            each if isinstance(each, list | tuple) else [each] * lengths[0] for each in operands
        ]
        results = tuple(op(*items, **options) for items in zip(*lists, strict=True))
        return operands[0] if name.endswith("_") else results

    function.__name__ = function.__qualname__ = f"_foreach_{name}"
    function.__doc__ = f"Applies `{name}` to each tensor of a list."
    return function


_FUNCTIONS = {f"_foreach_{name}": _for_each(name, op) for name, op in _OPS.items()}
globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
