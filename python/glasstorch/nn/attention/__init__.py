"""Choosing among the attention kernels of a GPU. A CPU has one kernel, which runs regardless."""

import contextlib
import enum
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch.backends import cuda

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.Enum):
    """The implementations of scaled dot-product attention that a program may ask for."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


@contextlib.contextmanager
def sdpa_kernel(
    backends: SDPBackend | Iterable[SDPBackend], set_priority: bool = False
) -> Iterator[None]:
    """A context in which the switches of `backends.cuda` allow only these implementations."""
    allowed = list(backends) if isinstance(backends, list | tuple) else [backends]
    if not all(isinstance(backend, SDPBackend) for backend in allowed):
        raise AssertionError(f"expected an SDPBackend or a list of them, got {backends!r}")
    with cuda.sdp_kernel(
        enable_flash=SDPBackend.FLASH_ATTENTION in allowed,
        enable_math=SDPBackend.MATH in allowed,
        enable_mem_efficient=SDPBackend.EFFICIENT_ATTENTION in allowed,
        enable_cudnn=SDPBackend.CUDNN_ATTENTION in allowed,
    ):
        yield


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
