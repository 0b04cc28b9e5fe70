"""Multi-head attention as one function: project, split into heads, attend, merge, project."""

from __future__ import annotations

import math

import glasstorch
from glasstorch import Tensor
from glasstorch.nn import functional as F

__all__ = ["multi_head_attention_forward"]


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    *,
    batch_first: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Attend from `query` to `key` and `value`; return the result and, if wanted, the weights.

    Inputs are (length, batch, features), unless `batch_first` or unbatched. In a mask, True hides
    a key and a float is added to its score. `attn_mask` is ([batch · heads,] queries, keys) and
    `key_padding_mask` is ([batch,] keys). `is_causal` promises that `attn_mask` hides the future.
    """
    _check_inputs(query, key, value, embed_dim_to_check, num_heads, batch_first)
    if is_causal and attn_mask is None:
        raise RuntimeError("multi-head attention: is_causal is only a hint, and needs an attn_mask")

    if use_separate_proj_weight:
        weights = [q_proj_weight, k_proj_weight, v_proj_weight]
        projected = _project_each([query, key, value], weights, in_proj_bias)
    elif in_proj_weight is None:
        raise AssertionError("multi-head attention: in_proj_weight is None")
    elif query is key is value:
        projected = list(F.linear(query, in_proj_weight, in_proj_bias).chunk(3, -1))
    else:
        projected = _project_each([query, key, value], list(in_proj_weight.chunk(3)), in_proj_bias)

    # From here on, every layout is viewed as (batch, heads, length, features of a head).
    is_batched = query.dim() == 3
    is_batch_major = batch_first or not is_batched
    split = [x.unflatten(-1, (num_heads, -1)) for x in projected]
    order = (0, 2, 1, 3) if is_batch_major else (1, 2, 0, 3)
    q, k, v = ((x if is_batched else x.unsqueeze(0)).permute(order) for x in split)
    batch, _, _, width = q.shape
    k = k if static_k is None else static_k.unflatten(0, (batch, num_heads))
    v = v if static_v is None else static_v.unflatten(0, (batch, num_heads))

    extra = []  # Keys and values that follow the sequence's own, and that no mask hides.
    if bias_k is not None and bias_v is not None:
        extra.append((bias_k, bias_v))
    if add_zero_attn:
        extra.append((k.new_zeros(num_heads * width),) * 2)
    is_causal = is_causal and key_padding_mask is None and not need_weights
    mask = None if is_causal else _combine_masks(attn_mask, key_padding_mask, q, k.shape[2])
    for pair in extra:
        k, v = (
            glasstorch.cat([x, row.reshape(num_heads, 1, width).expand(batch, -1, -1, -1)], 2)
            for x, row in zip((k, v), pair, strict=True)
        )
        mask = None if mask is None else F.pad(mask, (0, 1))

    dropout_p = dropout_p if training else 0.0
    shown = None
    if need_weights:
        scores = (q / math.sqrt(width)) @ k.transpose(-2, -1)
        attention = F.dropout((scores if mask is None else scores + mask).softmax(-1), dropout_p)
        heads = attention @ v
        shown = attention.mean(1) if average_attn_weights else attention
        shown = shown if is_batched else shown.squeeze(0)
    else:
        heads = F.scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)

    merged = heads.permute((0, 2, 1, 3) if is_batch_major else (2, 0, 1, 3)).reshape(query.shape)
    return F.linear(merged, out_proj_weight, out_proj_bias), shown


def _check_inputs(
    query: Tensor, key: Tensor, value: Tensor, embed_dim: int, num_heads: int, batch_first: bool
) -> None:
    batch = 0 if batch_first else 1
    if query.dim() not in (2, 3) or not query.dim() == key.dim() == value.dim():
        problem = "query, key and value must be all 3-D, or all 2-D when unbatched"
    elif query.shape[-1] != embed_dim:
        problem = f"was expecting embedding dimension of {embed_dim}"
    elif embed_dim % num_heads:
        problem = f"embed_dim {embed_dim} is not divisible by num_heads {num_heads}"
    elif key.shape[:-1] != value.shape[:-1]:
        problem = "key and value must have the same length and batch size"
    elif query.dim() == 3 and query.shape[batch] != key.shape[batch]:
        raise RuntimeError(
            f"multi-head attention: query has batch size {query.shape[batch]}, "
            f"but key has {key.shape[batch]}"
        )
    else:
        return
    shapes = ", ".join(str(list(x.shape)) for x in (query, key, value))
    raise AssertionError(f"multi-head attention: {problem} (shapes {shapes})")


def _project_each(
    inputs: list[Tensor], weights: list[Tensor | None], bias: Tensor | None
) -> list[Tensor]:
    biases = [None] * 3 if bias is None else bias.chunk(3)
    projected = []
    for input, weight, part in zip(inputs, weights, biases, strict=True):
        if weight is None:
            raise AssertionError("multi-head attention: a separate projection weight is None")
        projected.append(F.linear(input, weight, part))
    return projected


def _additive(name: str, mask: Tensor, like: Tensor) -> Tensor:
    if mask.is_floating_point():
        return mask
    if mask.dtype != glasstorch.bool:
        raise AssertionError(
            f"multi-head attention: {name} must be bool or floating, not {mask.dtype}"
        )
    return like.new_zeros(mask.shape).masked_fill_(mask, -math.inf)


def _combine_masks(
    attn_mask: Tensor | None, padding_mask: Tensor | None, q: Tensor, keys: int
) -> Tensor | None:
    """One mask to add to the (batch, heads, queries, keys) scores."""
    batch, heads, queries, _ = q.shape
    mask = None
    if attn_mask is not None:
        allowed = [(queries, keys), (batch * heads, queries, keys)]
        if attn_mask.shape not in allowed:
            raise RuntimeError(
                f"multi-head attention: attn_mask has shape {tuple(attn_mask.shape)}, "
                f"but should be {allowed[0]} or {allowed[1]}"
            )
        mask = _additive("attn_mask", attn_mask, q)
        mask = mask if mask.dim() == 2 else mask.unflatten(0, (batch, heads))
    if padding_mask is not None:
        if padding_mask.shape != (batch, keys) and (batch, *padding_mask.shape) != (1, keys):
            raise AssertionError(
                f"multi-head attention: key_padding_mask has shape {tuple(padding_mask.shape)}, "
                f"but should be {(batch, keys)}"
            )
        padding = _additive("key_padding_mask", padding_mask, q).reshape(batch, 1, 1, keys)
        mask = padding if mask is None else mask + padding
    return mask
