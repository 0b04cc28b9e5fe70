"""The questions that programs ask to choose a device. There is no accelerator back end."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch._types import device


def is_available() -> bool:
    """Whether tensors can be put on an accelerator."""
    return False


def device_count() -> int:
    """How many accelerators can be used."""
    return 0


def current_accelerator(check_available: bool = False) -> device | None:
    """The kind of accelerator that this build supports, if any."""
    return None


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
