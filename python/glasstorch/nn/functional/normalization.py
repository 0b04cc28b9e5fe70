"""Normalization of activations."""

import math
from collections.abc import Sequence

from glasstorch import _C
from glasstorch._C import Tensor

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "rms_norm",
]


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalizes each channel, then scales and shifts it.

    Training uses the batch's own mean and variance, and moves the running ones towards them by
    `momentum`. Evaluation uses the running ones.
    """
    if training and input.dim() > 1 and input.numel() == input.size(1) > 0:
        raise ValueError(
            "batch_norm: Expected more than 1 value per channel when training, "
            f"but the input has shape {list(input.shape)}"
        )
    if eps < 0 or (training and eps == 0):
        least = "positive when training" if training else "non-negative"
        raise ValueError(f"batch_norm: eps must be {least}, but is {eps}")
    return _C.batch_norm(
        input, weight, bias, running_mean, running_var, training, momentum, eps, False
    )


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalizes each channel of each sample by itself, then scales and shifts it."""
    if use_input_stats and math.prod(input.shape[2:]) == 1:
        raise ValueError(
            "instance_norm: Expected more than 1 spatial element when training, "
            f"but the input has shape {list(input.shape)}"
        )
    return _C.instance_norm(
        input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps, False
    )


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Gives the last dimensions mean 0 and variance 1, then scales and shifts each element."""
    return _C.layer_norm(input, normalized_shape, weight, bias, eps)


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """Divides the last dimensions by their root mean square, then scales each element."""
    return _C.rms_norm(input, normalized_shape, weight, eps)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalizes each group of channels of each sample, then scales and shifts each channel."""
    if input.dim() > 1 and input.numel() == num_groups == input.size(1):
        raise ValueError(
            "group_norm: Expected more than 1 value per channel when training, "
            f"but the input has shape {list(input.shape)} and there are {num_groups} groups"
        )
    return _C.group_norm(input, num_groups, weight, bias, eps)


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divides each element by a power of the mean square of `size` neighbouring channels."""
    if input.dim() < 3:
        raise ValueError(
            "local_response_norm: expected an input of at least 3 dimensions, "
            f"but it has shape {list(input.shape)}"
        )
    if input.numel() == 0:
        return input
    # As one image for each sample, with a row for each channel.
    squares = (input * input).reshape(input.size(0), 1, input.size(1), -1)
    means = _C.avg_pool2d(squares, (size, 1), 1, (size // 2, 0))[:, 0, : input.size(1)]
    return input / (means.reshape(input.shape) * alpha + k).pow(beta)
