"""Runs each of a module's replicas on its share of a batch."""

from collections.abc import Callable, Sequence
from typing import Any

from glasstorch.nn.parallel.scatter_gather import _check_devices


def parallel_apply(
    modules: Sequence[Callable[..., Any]],
    inputs: Sequence[Any],
    kwargs_tup: Sequence[dict[str, Any]] | None = None,
    devices: Sequence[Any] | None = None,
) -> list[Any]:
    """Each module's result for its inputs. They run in turn, since one op fills the CPU."""
    _check_devices(devices or ())
    keywords = [{}] * len(modules) if kwargs_tup is None else kwargs_tup
    if not len(modules) == len(inputs) == len(keywords):
        raise AssertionError(f"each of the {len(modules)} modules needs its own arguments")
    return [
        module(*(args if isinstance(args, tuple | list) else (args,)), **kwargs)
        for module, args, kwargs in zip(modules, inputs, keywords, strict=True)
    ]
