"""The questions that programs ask before they use a GPU, and what they do to every GPU at once.

There is no CUDA back end. What needs one is a placeholder in compat/missing.py.
"""

from collections import OrderedDict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from glasstorch import _types
from glasstorch._lazy import lazy_submodules
from glasstorch._platform import OutOfMemoryError
from glasstorch.cuda import amp

default_generators = ()


def is_available() -> bool:
    """Whether tensors can be put on a GPU."""
    return False


is_initialized = is_tf32_supported = is_available


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether there is a GPU that computes in bfloat16."""
    return False


def device_count() -> int:
    """How many GPUs can be used."""
    return 0


def get_arch_list() -> list[str]:
    """The GPU architectures that this build has code for."""
    return []


def manual_seed_all(seed: int) -> None:
    """Seeds the generator of every GPU, of which there are none."""


manual_seed = manual_seed_all


def seed_all() -> None:
    """Seeds the generator of every GPU at random."""


seed = seed_all


def get_rng_state_all() -> list[Any]:
    """The state of every GPU's generator."""
    return []


def set_rng_state_all(new_states: Iterable[Any]) -> None:
    """Restores what `get_rng_state_all` gave."""
    if list(new_states):
        _types.refuse_accelerator("cuda")


def empty_cache() -> None:
    """Returns the cached memory of every GPU, of which there are none."""


def memory_allocated(device: Any = None) -> int:
    """The bytes in use on a GPU."""
    return 0


max_memory_allocated = memory_reserved = max_memory_reserved = memory_allocated
memory_cached = max_memory_cached = memory_allocated


def memory_stats(device: Any = None) -> dict[str, int]:
    """The counters of the GPU allocator."""
    return OrderedDict()


def set_device(device: Any) -> None:
    """Makes a GPU the current one. A negative index stands for none, and changes nothing."""
    if not isinstance(device, int) and _types.device(device).type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {device}")
    if not isinstance(device, int) or device >= 0:
        _types.refuse_accelerator("cuda")


class device:
    """A context with another current GPU. A negative index stands for none."""

    def __init__(self, device: Any) -> None:
        self.idx = device

    def __enter__(self) -> None:
        if isinstance(self.idx, int) and self.idx >= 0:
            raise RuntimeError("glasstorch is not compiled with CUDA support; it runs on the CPU")
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        pass


class device_of(device):
    """A context whose current GPU is that of a tensor, if it is on one."""

    def __init__(self, obj: Any) -> None:
        super().__init__(obj.get_device())


class StreamContext(device):
    """A context in which work goes to a GPU's stream. None stands for no change."""

    def __init__(self, stream: Any) -> None:
        super().__init__(-1 if stream is None else "cuda")
        self.stream = stream


def stream(stream: Any) -> StreamContext:
    """The context of a GPU's stream."""
    return StreamContext(stream)


if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
