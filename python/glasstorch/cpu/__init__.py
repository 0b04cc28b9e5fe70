"""The CPU under the names that `cuda` has, for programs that choose between the two."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from glasstorch._platform import Stream
from glasstorch.cpu import amp


def is_available() -> bool:
    """Whether tensors can be put on the CPU."""
    return True


is_initialized = is_available


def device_count() -> int:
    """One, however many cores there are."""
    return 1


def current_device() -> str:
    """The name of the one device."""
    return "cpu"


def set_device(device: Any) -> None:
    """Chooses among the CPU devices, of which there is one."""


def synchronize(device: Any = None) -> None:
    """Waits for the work in progress, which is done whenever an op returns."""


def current_stream(device: Any = None) -> Stream:
    """The one stream."""
    return Stream()


def stream(stream: Stream | None) -> AbstractContextManager[None]:
    """A context in which work goes to the one stream."""
    return nullcontext()
