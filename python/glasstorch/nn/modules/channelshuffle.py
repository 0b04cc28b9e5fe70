"""The layer that mixes groups of channels."""

from __future__ import annotations

from glasstorch import Tensor
from glasstorch.nn import functional as F
from glasstorch.nn.modules.module import Module
from glasstorch.nn.modules.utils import settings

__all__ = ["ChannelShuffle"]


class ChannelShuffle(Module):
    """Cuts the channels into groups, and takes one channel from each group in turn."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, input: Tensor) -> Tensor:
        return F.channel_shuffle(input, self.groups)

    def extra_repr(self) -> str:
        return settings(self, "groups")
