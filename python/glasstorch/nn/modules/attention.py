"""The multi-head attention layer."""

from __future__ import annotations

from glasstorch import Tensor
from glasstorch.nn import functional as F
from glasstorch.nn import init
from glasstorch.nn.common_types import Device, DType
from glasstorch.nn.modules.linear import NonDynamicallyQuantizableLinear
from glasstorch.nn.modules.module import Module
from glasstorch.nn.modules.utils import (
    empty_parameter,
)

__all__ = ["MultiheadAttention"]


class MultiheadAttention(Module):
    """Projects queries, keys and values, attends in `num_heads` subspaces, and projects back.

    Inputs are (length, batch, features), or (batch, length, features) with `batch_first`, or have
    no batch dimension.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        sizes = f"got embed_dim={embed_dim} and num_heads={num_heads}"
        if min(embed_dim, num_heads) <= 0:
            raise ValueError(f"embed_dim and num_heads must be greater than 0, {sizes}")
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim must be divisible by num_heads, {sizes}")
        self.embed_dim = embed_dim
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.num_heads = num_heads
        self.head_dim = embed_dim // num_heads
        self.dropout = dropout
        self.add_zero_attn = add_zero_attn
        self.batch_first = batch_first
        # Projections of one width are stacked, so that self-attention needs a single product.
        self._qkv_same_embed_dim = stacked = self.kdim == self.vdim == embed_dim

        for name, shape, is_wanted in (
            ("in_proj_weight", (3 * embed_dim, embed_dim), stacked),
            ("q_proj_weight", (embed_dim, embed_dim), not stacked),
            ("k_proj_weight", (embed_dim, self.kdim), not stacked),
            ("v_proj_weight", (embed_dim, self.vdim), not stacked),
            ("in_proj_bias", (3 * embed_dim,), bias),
            ("bias_k", (1, 1, embed_dim), add_bias_kv),
            ("bias_v", (1, 1, embed_dim), add_bias_kv),
        ):
            self.register_parameter(
                name, empty_parameter(shape, device, dtype) if is_wanted else None
            )
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        separate = [self.q_proj_weight, self.k_proj_weight, self.v_proj_weight]
        for fill, parameters in (
            (init.xavier_uniform_, [self.in_proj_weight, *separate]),
            (init.zeros_, [self.in_proj_bias, self.out_proj.bias]),
            (init.xavier_normal_, [self.bias_k, self.bias_v]),
        ):
            for parameter in parameters:
                if parameter is not None:
                    fill(parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The result, and the attention weights if wanted. See `F.multi_head_attention_forward`."""
        projections = self.in_proj_weight, self.in_proj_bias, self.bias_k, self.bias_v
        output = self.out_proj.weight, self.out_proj.bias
        return F.multi_head_attention_forward(
            query,
            key,
            value,
            self.embed_dim,
            self.num_heads,
            *projections,
            self.add_zero_attn,
            self.dropout,
            *output,
            self.training,
            key_padding_mask,
            need_weights,
            attn_mask,
            not self._qkv_same_embed_dim,
            self.q_proj_weight,
            self.k_proj_weight,
            self.v_proj_weight,
            average_attn_weights=average_attn_weights,
            is_causal=is_causal,
            batch_first=self.batch_first,
        )
