"""`Variable`, which old programs wrap their tensors in."""

import warnings
from typing import Any, NoReturn

from glasstorch import _C
from glasstorch._tensor import Tensor


class _VariableType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_VariableType):
    """Every tensor is a Variable. Calling this gives a new leaf on the same memory."""

    def __new__(cls, data: Any = None, requires_grad: bool = False, volatile: bool = False) -> Any:
        if volatile:
            warnings.warn("volatile no longer does anything; use `with no_grad():`", stacklevel=2)
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"the data of a Variable must be a tensor, not {type(data).__name__}")
        return (_C.empty(0) if data is None else data.detach()).requires_grad_(bool(requires_grad))


def variable(*args: Any, **kwargs: Any) -> NoReturn:
    """Raises, as it does in PyTorch, where it hides this module too."""
    raise RuntimeError("autograd.variable() is gone; use torch.tensor()")
