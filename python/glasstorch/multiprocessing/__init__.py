"""Python's multiprocessing, in which a tensor that is sent to another process shares its memory."""

import multiprocessing
from multiprocessing import *

from glasstorch.multiprocessing.reductions import init_reductions
from glasstorch.multiprocessing.spawn import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

__all__ = ["get_all_sharing_strategies", "get_sharing_strategy", "set_sharing_strategy"]
__all__ += multiprocessing.__all__

_strategy = "file_descriptor"


def get_all_sharing_strategies() -> set[str]:
    """The names that `set_sharing_strategy` takes."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """The strategy that was last set."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Programs choose "file_system" to hold more tensors than they may open files.

    Here either strategy allows that: a loader's batches hold no descriptor, and the limit rises as
    other tensors need it. Neither names a file, which a killed process would leave behind.
    """
    global _strategy
    if new_strategy not in get_all_sharing_strategies():
        known = sorted(get_all_sharing_strategies())
        raise AssertionError(f"invalid sharing strategy {new_strategy!r}: it is not in {known}")
    _strategy = new_strategy


init_reductions()
