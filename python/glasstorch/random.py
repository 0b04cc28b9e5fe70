"""Seeding, saving and restoring the default random generator."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import SupportsInt

from glasstorch._C import Generator, Tensor, default_generator

__all__ = ["fork_rng", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def manual_seed(seed: SupportsInt) -> Generator:
    """Seed the default generator, and return it. It then draws what PyTorch's would."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Seed the default generator from the operating system's entropy, and return the seed."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed that the default generator was last given."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The default generator's state, as a tensor of bytes."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Put the default generator in a state that `get_rng_state` gave, here or in PyTorch."""
    default_generator.set_state(new_state)


def thread_safe_generator() -> Generator | None:
    """The generator that data-loading code should pass to random ops.

    It is None, which stands for the default one: workers are processes, and each has its own.
    """
    return None


@contextmanager
def fork_rng(
    devices: Iterable[object] | None = None,
    enabled: bool = True,
    _caller: str = "fork_rng",
    _devices_kw: str = "devices",
    device_type: str | None = None,
) -> Iterator[None]:
    """Put the default generator back as it was when the block ends."""
    if not enabled or device_type == "meta":
        yield
        return
    others = [device for device in devices or () if str(device) != "cpu"]
    if others and device_type != "cpu":
        raise RuntimeError(
            f"{_caller}: only the CPU has a generator, but {_devices_kw} names {others}"
        )
    state = get_rng_state()
    try:
        yield
    finally:
        set_rng_state(state)
