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


@contextmanager
def fork_rng(
    devices: Iterable[object] | None = None,
    enabled: bool = True,
    *,
    device_type: str | None = None,
) -> Iterator[None]:
    """Put the default generator back as it was when the block ends."""
    if not enabled or device_type == "meta":
        yield
        return
    others = [device for device in devices or () if str(device) != "cpu"]
    if others and device_type != "cpu":
        raise RuntimeError(f"fork_rng: only the CPU has a generator, but devices names {others}")
    state = get_rng_state()
    try:
        yield
    finally:
        set_rng_state(state)
