"""The settings of cuDNN. They concern tensors on a GPU alone."""

from contextlib import AbstractContextManager
from types import SimpleNamespace

from glasstorch._tensor import Tensor
from glasstorch.backends._flags import changed

enabled = True
benchmark = False
benchmark_limit = None
deterministic = False
allow_tf32 = True
fp32_precision = "none"
depthwise_kernel = "auto"
conv = SimpleNamespace(fp32_precision="tf32")
rnn = SimpleNamespace(fp32_precision="tf32")


def is_available() -> bool:
    """Whether cuDNN can be used."""
    return False


def is_acceptable(tensor: Tensor) -> bool:
    """Whether cuDNN can take this tensor."""
    return False


def version() -> int | None:
    """The version of cuDNN, if there is one."""
    return None


def flags(
    enabled: bool = False,
    benchmark: bool = False,
    benchmark_limit: int = 10,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
    depthwise_kernel: str = "auto",
) -> AbstractContextManager[None]:
    """A context with these settings."""
    return changed(globals(), **locals())
