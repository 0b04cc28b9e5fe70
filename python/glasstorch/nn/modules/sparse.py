"""Layers that look up learned vectors by index."""

from __future__ import annotations

from typing import Self

import glasstorch
from glasstorch import Tensor
from glasstorch.nn import functional as F
from glasstorch.nn import init
from glasstorch.nn.common_types import Device, DType
from glasstorch.nn.modules.module import Module
from glasstorch.nn.modules.utils import (
    settings,
)
from glasstorch.nn.parameter import Parameter

__all__ = ["Embedding", "EmbeddingBag"]


def _table_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.dim() != 2:
        raise AssertionError(f"expected a 2-dimensional table, got shape {list(embeddings.shape)}")
    return embeddings.size(0), embeddings.size(1)


class _Table(Module):
    """The table and the options that Embedding and EmbeddingBag share."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        shape = (num_embeddings, embedding_dim)
        if padding_idx and not -num_embeddings <= padding_idx < num_embeddings:
            raise AssertionError(
                f"{type(self).__name__}: "
                f"padding_idx {padding_idx} must be within num_embeddings {num_embeddings}"
            )
        if _weight is not None and _weight.shape != shape:
            raise AssertionError(
                f"{type(self).__name__}: "
                f"the weight has shape {list(_weight.shape)}, not {list(shape)}"
            )
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = padding_idx and padding_idx % num_embeddings
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse
        table = glasstorch.empty(shape, device=device, dtype=dtype) if _weight is None else _weight
        self.weight = Parameter(table, requires_grad=not _freeze)
        if _weight is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new starting values."""
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx].zero_()

    def _describe(self, **defaults: object) -> str:
        """The table's size, and the settings that differ from these."""
        changed = [
            settings(self, name) for name, value in defaults.items() if getattr(self, name) != value
        ]
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed])


class Embedding(_Table):
    """A table with one learned row for each index. Row `padding_idx` starts at 0 and stays put."""

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A layer that uses `embeddings` as its table, and by default does not train it."""
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        rows, width = _table_shape(embeddings)
        return cls(rows, width, *options, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Tensor:
        options = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        return F.embedding(input, self.weight, self.padding_idx, *options)

    def extra_repr(self) -> str:
        return self._describe(
            padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False
        )


class EmbeddingBag(_Table):
    """The sum, mean or maximum of each bag of rows of a learned table: see `F.embedding_bag`."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        super().__init__(num_embeddings, embedding_dim, *options, _weight, False, device, dtype)
        self.mode = mode
        self.include_last_offset = include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """A layer that uses `embeddings` as its table, and by default does not train it."""
        options = max_norm, norm_type, scale_grad_by_freq, mode, sparse
        rows, width = _table_shape(embeddings)
        layer = cls(rows, width, *options, embeddings, include_last_offset, padding_idx)
        return layer.requires_grad_(not freeze)

    def forward(
        self,
        input: Tensor,
        offsets: Tensor | None = None,
        per_sample_weights: Tensor | None = None,
    ) -> Tensor:
        options = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse
        bags = per_sample_weights, self.include_last_offset, self.padding_idx
        return F.embedding_bag(input, self.weight, offsets, *options, *bags)

    def extra_repr(self) -> str:
        parts = [self._describe(max_norm=None, norm_type=2, scale_grad_by_freq=False)]
        parts.append(f"mode={self.mode!r}")
        if self.padding_idx is not None:
            parts.append(settings(self, "padding_idx"))
        return ", ".join(parts)
