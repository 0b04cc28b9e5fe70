"""Rearrangements of images: between channels and resolution, and into sliding blocks and back."""

from collections.abc import Sequence

from glasstorch import _C
from glasstorch._C import (
    Tensor,
    channel_shuffle,
    native_channel_shuffle,
    pixel_shuffle,
    pixel_unshuffle,
)

__all__ = [
    "channel_shuffle",
    "fold",
    "native_channel_shuffle",
    "pixel_shuffle",
    "pixel_unshuffle",
    "unfold",
]

_Sizes = int | Sequence[int]


def unfold(
    input: Tensor,
    kernel_size: _Sizes,
    dilation: _Sizes = 1,
    padding: _Sizes = 0,
    stride: _Sizes = 1,
) -> Tensor:
    """Lays each sliding block of an image out as a column: (C, H, W) gives (C·kh·kw, blocks)."""
    return _C._im2col(input, kernel_size, dilation, padding, stride)


def fold(
    input: Tensor,
    output_size: _Sizes,
    kernel_size: _Sizes,
    dilation: _Sizes = 1,
    padding: _Sizes = 0,
    stride: _Sizes = 1,
) -> Tensor:
    """Puts columns such as `unfold`'s back in an image, adding them up where they overlap."""
    return _C._col2im(input, output_size, kernel_size, dilation, padding, stride)
