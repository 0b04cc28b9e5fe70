"""Lets `__torch_function__` see a function that is written in Python as one call, like an op."""

import functools
import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from glasstorch import _C

# Those that make or copy an object, or implement overriding itself.
_UNSEEN_METHODS = """as_subclass new new_tensor __deepcopy__ __iter__ __reduce_ex__ __setstate__"""
_SEEN_FUNCTIONS = "allclose equal is_complex is_floating_point numel split"
_SEEN_MODULES = "_histograms _indexing _linalg _losses _matmul"


def _wrap(owner: Any, names: Iterable[str], module: str, prefix: str = "") -> None:
    for name in list(names):
        function = vars(owner).get(name)
        if isinstance(function, FunctionType):
            wrapper = functools.update_wrapper(_C._overridable(function), function)
            # Pickle finds it again by these.
            vars(wrapper).update(__module__=module, __qualname__=prefix + name, __name__=name)
            setattr(owner, name, wrapper)


def wrap_module(name: str) -> None:
    """Makes each public Python function of a module overridable."""
    module = sys.modules[name]
    _wrap(module, (each for each in vars(module) if not each.startswith("_")), name)


def wrap_package(name: str) -> None:
    """The same for Tensor's methods, and for those of the package's functions that compute."""
    package = sys.modules[name]
    modules = [vars(package)[each] for each in _SEEN_MODULES.split()]
    _wrap(package, [*_SEEN_FUNCTIONS.split(), *(each for m in modules for each in m.__all__)], name)
    methods = vars(package.Tensor).keys() - _UNSEEN_METHODS.split()
    public = [each for each in methods if not each.startswith("_") or each.endswith("__")]
    _wrap(package.Tensor, public, name, "Tensor.")
