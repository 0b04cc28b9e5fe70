"""The bases of the losses, which hold a reduction and perhaps weights."""

from __future__ import annotations

from glasstorch import Tensor
from glasstorch.nn._reduction import legacy_reduction
from glasstorch.nn.modules.module import Module


class _Loss(Module):
    def __init__(
        self, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
    ) -> None:
        super().__init__()
        is_legacy = size_average is not None or reduce is not None
        self.reduction = legacy_reduction(size_average, reduce) if is_legacy else reduction


class _WeightedLoss(_Loss):
    def __init__(
        self,
        weight: Tensor | None = None,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(size_average, reduce, reduction)
        self.register_buffer("weight", weight)
