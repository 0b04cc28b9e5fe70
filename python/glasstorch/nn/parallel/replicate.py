"""Gives each device a replica of a module."""

from collections.abc import Sequence
from typing import Any

from glasstorch.nn.modules.module import Module
from glasstorch.nn.parallel.scatter_gather import _check_devices


def replicate(network: Module, devices: Sequence[Any], detach: bool = False) -> list[Module]:
    """The module once for each device, all of which are the CPU that it is on already."""
    if detach:
        raise NotImplementedError("replicate() does not support detach=True")
    _check_devices(devices)
    return [network] * len(devices)
