"""Layers that resize sequences, images and volumes."""

from __future__ import annotations

from collections.abc import Sequence

from glasstorch import Tensor
from glasstorch.nn import functional as F
from glasstorch.nn.common_types import Sizes
from glasstorch.nn.modules.module import Module

__all__ = ["Upsample", "UpsamplingBilinear2d", "UpsamplingNearest2d"]

_Factors = float | Sequence[float]


class Upsample(Module):
    """Resizes its input to `size` or by `scale_factor`, as `functional.interpolate` does."""

    recompute_scale_factor: bool | None = None  # old pickles have none of their own

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: _Factors | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.name = type(self).__name__
        self.size = size
        self.scale_factor: _Factors | None
        if isinstance(scale_factor, Sequence):
            self.scale_factor = tuple(map(float, scale_factor))
        else:
            self.scale_factor = float(scale_factor) if scale_factor else None
        self.mode = mode
        self.align_corners = align_corners
        self.recompute_scale_factor = recompute_scale_factor

    def forward(self, input: Tensor) -> Tensor:
        options = self.mode, self.align_corners, self.recompute_scale_factor
        return F.interpolate(input, self.size, self.scale_factor, *options)

    def extra_repr(self) -> str:
        name = "size" if self.scale_factor is None else "scale_factor"
        return f"{name}={getattr(self, name)!r}, mode={self.mode!r}"


class UpsamplingNearest2d(Upsample):
    """Resizes images by repeating or dropping pixels."""

    def __init__(self, size: Sizes | None = None, scale_factor: _Factors | None = None) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample):
    """Resizes images by bilinear interpolation, with the corners aligned."""

    def __init__(self, size: Sizes | None = None, scale_factor: _Factors | None = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)
