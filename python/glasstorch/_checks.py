"""Assertions and arithmetic that PyTorch's tracers can follow. Sizes here are always plain ints."""

from collections.abc import Callable, Iterable
from typing import Any

from glasstorch import _types
from glasstorch._tensor import Tensor

__all__ = [
    "SymBool",
    "SymFloat",
    "SymInt",
    "_assert",
    "_assert_async",
    "_check",
    "_check_index",
    "_check_is_size",
    "_check_not_implemented",
    "_check_tensor_all",
    "_check_tensor_all_with",
    "_check_type",
    "_check_value",
    "_check_with",
    "sym_float",
    "sym_int",
    "sym_ite",
    "sym_max",
    "sym_min",
    "sym_not",
    "sym_sum",
]  # fmt: skip

_Message = Callable[[], Any] | None


def _assert(condition: Any, message: Any) -> None:
    if not condition:
        raise AssertionError(message)


def _assert_async(tensor: Tensor, assert_msg: str = "the tensor is zero") -> None:
    if not tensor:
        raise RuntimeError(assert_msg)


def _check_with(error_type: type[Exception], cond: bool, message: _Message) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"cond must be a bool, but got {type(cond).__name__}")
    if not cond:
        raise error_type(str(message()) if message else "Expected cond to be True, but got False")


def _checker(error_type: type[Exception]) -> Callable[..., None]:
    def check(cond: bool, message: _Message = None) -> None:
        _check_with(error_type, cond, message)

    return check


_check = _checker(RuntimeError)
_check_index = _checker(IndexError)
_check_value = _checker(ValueError)
_check_type = _checker(TypeError)
_check_not_implemented = _checker(NotImplementedError)


def _check_is_size(i: int, message: _Message = None, *, max: int | None = None) -> None:
    _check(i >= 0 and (max is None or i <= max), message)


def _check_tensor_all_with(
    error_type: type[Exception], cond: Tensor, message: _Message = None
) -> None:
    if not isinstance(cond, Tensor) or cond.dtype != _types.bool:
        raise TypeError(
            f"cond must be a tensor of bools, but got {getattr(cond, 'dtype', type(cond))}"
        )
    _check_with(error_type, bool(cond.all()), message)


def _check_tensor_all(cond: Tensor, message: _Message = None) -> None:
    _check_tensor_all_with(RuntimeError, cond, message)


class SymInt:
    """The class of a size that a tracer has not fixed. Nothing here is one."""


class SymFloat:
    """The class of a number that a tracer has not fixed. Nothing here is one."""


class SymBool:
    """The class of a condition that a tracer has not fixed. Nothing here is one."""


def sym_max(a: float, b: float) -> float:
    """The larger number; a float if either is."""
    return float(max(a, b)) if isinstance(a, float) or isinstance(b, float) else max(a, b)


def sym_min(a: float, b: float) -> float:
    """The smaller number; a float if either is."""
    return -sym_max(-a, -b)


def sym_not(a: Any) -> bool:
    """`not a`."""
    return not a


def sym_ite(b: bool, t: Any, f: Any) -> Any:
    """`t if b else f`."""
    return t if b else f


def sym_sum(args: Iterable[int]) -> int:
    """`sum(args)`."""
    return sum(args)


sym_int, sym_float = int, float
