"""Making a module without drawing its starting values."""

import inspect
from typing import Any, TypeVar

from glasstorch.nn.modules.module import Module

AnyModule = TypeVar("AnyModule", bound=Module)


def skip_init(module_cls: type[AnyModule], *args: Any, **kwargs: Any) -> AnyModule:
    """`module_cls(*args, **kwargs)`, with its parameters and buffers left as unfilled memory."""
    if not issubclass(module_cls, Module):
        raise RuntimeError(f"skip_init: Expected a Module, got {module_cls}")
    if "device" not in inspect.signature(module_cls).parameters:
        raise RuntimeError(f"skip_init: {module_cls.__name__} must take a 'device' argument")
    device = kwargs.get("device", "cpu")
    return module_cls(*args, **kwargs | {"device": "meta"}).to_empty(device=device)
