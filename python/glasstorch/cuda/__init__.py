"""The questions that programs ask before they use a GPU. There is no CUDA back end."""

from typing import Any, NoReturn

from glasstorch._types import refuse_accelerator
from glasstorch.cuda import amp


def is_available() -> bool:
    """Whether tensors can be put on a GPU."""
    return False


is_initialized = is_available


def device_count() -> int:
    """How many GPUs can be used."""
    return 0


def manual_seed_all(seed: int) -> None:
    """Seeds the generator of every GPU, of which there are none."""


manual_seed = manual_seed_all


def empty_cache() -> None:
    """Returns the cached memory of every GPU, of which there are none."""


def current_device(*args: Any, **kwargs: Any) -> NoReturn:
    """Raises, as does everything that needs a GPU."""
    refuse_accelerator("cuda")


synchronize = set_device = get_device_name = current_device
