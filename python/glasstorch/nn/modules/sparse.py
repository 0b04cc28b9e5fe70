"""The layer that looks up learned vectors by index."""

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

__all__ = ["Embedding"]


class Embedding(Module):
    """A table with one learned row for each index. Row `padding_idx` starts at 0 and stays put."""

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
                "Embedding: "
                f"padding_idx {padding_idx} must be within num_embeddings {num_embeddings}"
            )
        if _weight is not None and _weight.shape != shape:
            raise AssertionError(
                f"Embedding: the weight has shape {list(_weight.shape)}, not {list(shape)}"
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
        if embeddings.dim() != 2:
            raise AssertionError(
                f"Embedding: expected a 2-dimensional table, got shape {list(embeddings.shape)}"
            )
        options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        rows, width = embeddings.shape
        return cls(rows, width, *options, _weight=embeddings, _freeze=freeze)

    def reset_parameters(self) -> None:
        """Draw new starting values."""
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx].zero_()

    def forward(self, input: Tensor) -> Tensor:
        options = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        return F.embedding(input, self.weight, self.padding_idx, *options)

    def extra_repr(self) -> str:
        defaults = {
            "padding_idx": None,
            "max_norm": None,
            "norm_type": 2,
            "scale_grad_by_freq": False,
            "sparse": False,
        }
        changed = [
            settings(self, name) for name, value in defaults.items() if getattr(self, name) != value
        ]
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed])
