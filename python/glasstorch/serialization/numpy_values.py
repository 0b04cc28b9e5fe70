"""NumPy's scalars and arrays in a safe load.

NumPy's own unpickling trusts its input, and can be made to take bytes for pointers. So the file's
values are checked here, and no dtype that holds objects is ever made.
"""

import importlib
import math
import re
import sys
from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any


def _checked(dtype: Any) -> Any:
    import numpy

    if not isinstance(dtype, numpy.dtype) or dtype.kind not in "biufcSU":
        raise UnpicklingError("a safe load takes NumPy values of numbers or text only")
    return dtype


def _bytes_for(data: Any, dtype: Any, shape: Any) -> Any:
    data = data.encode("latin1") if isinstance(data, str) else data  # as Python 2 wrote them
    if not isinstance(data, bytes | bytearray) or not isinstance(shape, tuple):
        raise UnpicklingError("a NumPy value needs a shape and bytes")
    if not all(type(size) is int and size >= 0 for size in shape) or len(shape) > 64:
        raise UnpicklingError("a NumPy array has a shape that is not a few sizes")
    if math.prod(shape) * _checked(dtype).itemsize != len(data):
        raise UnpicklingError(f"a NumPy array of shape {shape} has {len(data)} bytes of {dtype}")
    return data


def _dtype(code: Any, align: Any = False, copy: Any = True) -> Any:
    import numpy

    code = code.decode("latin1") if isinstance(code, bytes) else code
    if not (isinstance(code, str) and re.fullmatch(r"[biufcSU]\d+", code)):
        kind = "objects" if code in ("O8", "O4") else "records or dates"
        raise UnpicklingError(
            f"Weights only load failed: the file has a NumPy array of {kind}, which a safe load "
            "never builds. If you trust the file, pass weights_only=False."
        )
    return numpy.dtype(code, False, True)  # a copy, since its byte order is set next


def _scalar(dtype: Any, data: Any) -> Any:
    import numpy

    return numpy.ndarray((), dtype, _bytes_for(data, dtype, ()))[()]


def _blank_array(cls: Any, shape: Any, code: Any) -> Any:
    import numpy

    if cls is not numpy.ndarray:
        raise UnpicklingError("a safe load builds no subclass of numpy.ndarray")
    return numpy.empty(0, numpy.int8)


def _array_on(data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
    import numpy

    flat = numpy.frombuffer(_bytes_for(data, dtype, shape), dtype)
    if axes is None:
        return flat.reshape(shape, order=order)
    return flat.reshape(shape).transpose(axes)


# The checked form of each name. The array class may be named, but not called.
NAMES: dict[str, Callable[..., Any] | None] = {
    "numpy.dtype": _dtype,
    "numpy.ndarray": None,
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.multiarray._reconstruct": _blank_array,
    "numpy._core.numeric._frombuffer": _array_on,
}


def find(full_name: str) -> Any:
    """NumPy's own object for one of NAMES."""
    module, _, name = full_name.rpartition(".")
    return getattr(importlib.import_module(module), name)


def set_state(target: Any, state: Any) -> bool:
    """Finishes a dtype or an array, and says whether `target` was one."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(target, numpy.dtype):
        # Only the byte order is taken from the file.
        order = state[1].decode() if isinstance(state[1], bytes) else state[1]
        target.__setstate__(_checked(target).newbyteorder(order).__reduce__()[2])
    elif numpy is not None and type(target) is numpy.ndarray:
        *_, shape, dtype, is_fortran, data = state
        if target.size:
            raise UnpicklingError("the file would fill a NumPy array twice")
        target.__setstate__((shape, dtype, bool(is_fortran), bytes(_bytes_for(data, dtype, shape))))
    else:
        return False
    return True
