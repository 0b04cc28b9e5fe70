"""The gradients of convolutions, for programs that write their own backward passes."""

from collections.abc import Callable, Sequence

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch._types import contiguous_format

_Setting = int | Sequence[int]


def _backward(
    op: Callable[..., Tensor],
    grad_output: Tensor,
    other: Tensor,
    size: Sequence[int],
    settings: tuple[_Setting, _Setting, _Setting],
    groups: int,
) -> Tensor:
    lists = [[setting] if isinstance(setting, int) else setting for setting in settings]
    return op(grad_output, other, size, contiguous_format, *lists, False, groups)


def conv1d_input(
    input_size: Sequence[int],
    weight: Tensor,
    grad_output: Tensor,
    stride: _Setting = 1,
    padding: _Setting = 0,
    dilation: _Setting = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of `conv1d` with respect to its input."""
    settings = stride, padding, dilation
    return _backward(
        _C._convolution_input_backward, grad_output, weight, input_size, settings, groups
    )


def conv2d_input(
    input_size: Sequence[int],
    weight: Tensor,
    grad_output: Tensor,
    stride: _Setting = 1,
    padding: _Setting = 0,
    dilation: _Setting = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of `conv2d` with respect to its input."""
    settings = stride, padding, dilation
    return _backward(
        _C._convolution_input_backward, grad_output, weight, input_size, settings, groups
    )


def conv3d_input(
    input_size: Sequence[int],
    weight: Tensor,
    grad_output: Tensor,
    stride: _Setting = 1,
    padding: _Setting = 0,
    dilation: _Setting = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of `conv3d` with respect to its input."""
    settings = stride, padding, dilation
    return _backward(
        _C._convolution_input_backward, grad_output, weight, input_size, settings, groups
    )


def conv1d_weight(
    input: Tensor,
    weight_size: Sequence[int],
    grad_output: Tensor,
    stride: _Setting = 1,
    padding: _Setting = 0,
    dilation: _Setting = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of `conv1d` with respect to its weight."""
    settings = stride, padding, dilation
    return _backward(
        _C._convolution_weight_backward, grad_output, input, weight_size, settings, groups
    )


def conv2d_weight(
    input: Tensor,
    weight_size: Sequence[int],
    grad_output: Tensor,
    stride: _Setting = 1,
    padding: _Setting = 0,
    dilation: _Setting = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of `conv2d` with respect to its weight."""
    settings = stride, padding, dilation
    return _backward(
        _C._convolution_weight_backward, grad_output, input, weight_size, settings, groups
    )


def conv3d_weight(
    input: Tensor,
    weight_size: Sequence[int],
    grad_output: Tensor,
    stride: _Setting = 1,
    padding: _Setting = 0,
    dilation: _Setting = 1,
    groups: int = 1,
) -> Tensor:
    """The gradient of `conv3d` with respect to its weight."""
    settings = stride, padding, dilation
    return _backward(
        _C._convolution_weight_backward, grad_output, input, weight_size, settings, groups
    )
