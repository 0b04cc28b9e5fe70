"""Changing the memory layout of a model's convolution weights, and of nothing else."""

from typing import TypeVar

import glasstorch
from glasstorch.nn.modules.conv import _ConvNd
from glasstorch.nn.modules.module import Module

__all__ = ["convert_conv2d_weight_memory_format", "convert_conv3d_weight_memory_format"]

AnyModule = TypeVar("AnyModule", bound=Module)


def _convert(module: AnyModule, dims: int, memory_format: glasstorch.memory_format) -> AnyModule:
    for layer in module.modules():
        if isinstance(layer, _ConvNd) and len(layer.kernel_size) == dims:
            layer.weight.data = layer.weight.data.clone(memory_format=memory_format)
    return module


def convert_conv2d_weight_memory_format(
    module: AnyModule, memory_format: glasstorch.memory_format
) -> AnyModule:
    """Lay out the weight of each 2-D convolution in the tree, transposed or not."""
    return _convert(module, 2, memory_format)


def convert_conv3d_weight_memory_format(
    module: AnyModule, memory_format: glasstorch.memory_format
) -> AnyModule:
    """Lay out the weight of each 3-D convolution in the tree, transposed or not."""
    return _convert(module, 3, memory_format)
