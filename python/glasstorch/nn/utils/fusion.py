"""Folding a batch normalisation into the layer before it. In evaluation it is a scale and shift."""

from __future__ import annotations

import copy
from typing import TypeVar

from glasstorch import Tensor
from glasstorch.nn.modules.module import Module
from glasstorch.nn.parameter import Parameter

__all__ = [
    "fuse_conv_bn_eval",
    "fuse_conv_bn_weights",
    "fuse_linear_bn_eval",
    "fuse_linear_bn_weights",
]

AnyModule = TypeVar("AnyModule", bound=Module)


def fuse_conv_bn_weights(
    conv_w: Tensor,
    conv_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    """The weight and bias of the fused convolution. `transpose` is for a transposed one."""
    scale = (bn_rv + bn_eps).rsqrt() * (1 if bn_w is None else bn_w)
    bias = ((0 if conv_b is None else conv_b) - bn_rm) * scale + (0 if bn_b is None else bn_b)
    weight = conv_w * scale.view(-1, *[1] * (conv_w.dim() - (2 if transpose else 1)))
    bias_dtype = (conv_w if conv_b is None else conv_b).dtype
    return (
        Parameter(weight.to(conv_w.dtype), conv_w.requires_grad),
        Parameter(bias.to(bias_dtype), conv_b is not None and conv_b.requires_grad),
    )


def fuse_linear_bn_weights(
    linear_w: Tensor,
    linear_b: Tensor | None,
    bn_rm: Tensor,
    bn_rv: Tensor,
    bn_eps: float,
    bn_w: Tensor | None,
    bn_b: Tensor | None,
) -> tuple[Parameter, Parameter]:
    """The weight and bias of the fused linear layer."""
    return fuse_conv_bn_weights(linear_w, linear_b, bn_rm, bn_rv, bn_eps, bn_w, bn_b)


def fuse_conv_bn_eval(conv: AnyModule, bn: Module, transpose: bool = False) -> AnyModule:
    """A copy of `conv` that computes `bn(conv(x))`. Both must be in evaluation mode."""
    if conv.training or bn.training:
        raise AssertionError("only layers in evaluation mode can be fused")
    if bn.running_mean is None or bn.running_var is None:
        raise AssertionError("only a batch normalisation with running statistics can be fused")
    fused = copy.deepcopy(conv)
    normalisation = bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias
    fused.weight, fused.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, *normalisation, transpose
    )
    return fused


def fuse_linear_bn_eval(linear: AnyModule, bn: Module) -> AnyModule:
    """A copy of `linear` that computes `bn(linear(x))`. Both must be in evaluation mode."""
    if bn.num_features not in (1, linear.out_features):
        raise AssertionError(
            f"cannot fuse a normalisation of {bn.num_features} features "
            f"into a layer with {linear.out_features} outputs"
        )
    return fuse_conv_bn_eval(linear, bn)
