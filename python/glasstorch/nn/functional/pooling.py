"""Pooling of sequences, images and volumes."""

import math
from collections.abc import Sequence
from typing import Any

from glasstorch import _C, channels_last
from glasstorch._C import Tensor, adaptive_avg_pool1d, avg_pool1d

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

_Sizes = int | Sequence[int]
_OutputSizes = int | Sequence[int | None]


def _given(stride: _Sizes | None) -> _Sizes:
    """The ops spell "as far as the window is wide" as an empty list."""
    return () if stride is None else stride


def _into(out: Tensor | None) -> dict[str, Any]:
    return {} if out is None else {"out": out}


def _each(sizes: _Sizes, spatial: int) -> Sequence[int]:
    return [sizes] * spatial if isinstance(sizes, int) else sizes


def _fill_in(output_size: _OutputSizes, input: Tensor) -> _Sizes:
    """Replaces each None with the input's size along that dimension."""
    if not isinstance(output_size, Sequence):
        return output_size
    if len(output_size) >= input.dim():
        raise ValueError(
            f"output_size {tuple(output_size)} needs an input of at least {len(output_size) + 1} "
            f"dimensions, but it has shape {list(input.shape)}"
        )
    sizes = enumerate(output_size, start=-len(output_size))
    return [input.size(dim) if size is None else size for dim, size in sizes]


def max_pool1d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value in each window of a sequence, with its position if asked."""
    pool = _C.max_pool1d_with_indices if return_indices else _C.max_pool1d
    return pool(input, kernel_size, _given(stride), padding, dilation, ceil_mode)


def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool1d` that always returns the positions too."""
    return _C.max_pool1d_with_indices(
        input, kernel_size, _given(stride), padding, dilation, ceil_mode
    )


def max_pool2d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value in each window of an image, with its position if asked."""
    pool = _C.max_pool2d_with_indices if return_indices else _C.max_pool2d
    return pool(input, kernel_size, _given(stride), padding, dilation, ceil_mode)


def max_pool2d_with_indices(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool2d` that always returns the positions too."""
    return _C.max_pool2d_with_indices(
        input, kernel_size, _given(stride), padding, dilation, ceil_mode
    )


def max_pool3d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value in each window of a volume, with its position if asked."""
    pool = _C.max_pool3d_with_indices if return_indices else _C.max_pool3d
    return pool(input, kernel_size, _given(stride), padding, dilation, ceil_mode)


def max_pool3d_with_indices(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    dilation: _Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    """`max_pool3d` that always returns the positions too."""
    return _C.max_pool3d_with_indices(
        input, kernel_size, _given(stride), padding, dilation, ceil_mode
    )


def avg_pool2d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window of an image."""
    window = kernel_size, _given(stride), padding, ceil_mode
    return _C.avg_pool2d(input, *window, count_include_pad, divisor_override, **_into(out))


def avg_pool3d(
    input: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window of a volume."""
    window = kernel_size, _given(stride), padding, ceil_mode
    return _C.avg_pool3d(input, *window, count_include_pad, divisor_override, **_into(out))


def adaptive_max_pool1d(
    input: Tensor, output_size: _OutputSizes, return_indices: bool = False
) -> Any:
    """Max pooling of a sequence to a given size, with the maxima's positions if asked."""
    result = adaptive_max_pool1d_with_indices(input, output_size)
    return result if return_indices else result[0]


def adaptive_max_pool1d_with_indices(
    input: Tensor, output_size: _OutputSizes, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """`adaptive_max_pool1d` that always returns the positions too."""
    return _C.adaptive_max_pool1d(input, _fill_in(output_size, input))


def adaptive_max_pool2d(
    input: Tensor, output_size: _OutputSizes, return_indices: bool = False
) -> Any:
    """Max pooling of an image to a given size, with the maxima's positions if asked."""
    result = adaptive_max_pool2d_with_indices(input, output_size)
    return result if return_indices else result[0]


def adaptive_max_pool2d_with_indices(
    input: Tensor, output_size: _OutputSizes, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """`adaptive_max_pool2d` that always returns the positions too."""
    return _C.adaptive_max_pool2d(input, _fill_in(output_size, input))


def adaptive_max_pool3d(
    input: Tensor, output_size: _OutputSizes, return_indices: bool = False
) -> Any:
    """Max pooling of a volume to a given size, with the maxima's positions if asked."""
    result = adaptive_max_pool3d_with_indices(input, output_size)
    return result if return_indices else result[0]


def adaptive_max_pool3d_with_indices(
    input: Tensor, output_size: _OutputSizes, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    """`adaptive_max_pool3d` that always returns the positions too."""
    return _C.adaptive_max_pool3d(input, _fill_in(output_size, input))


def adaptive_avg_pool2d(input: Tensor, output_size: _OutputSizes) -> Tensor:
    """Average pooling of an image to a given size. None keeps a dimension's size."""
    return _C.adaptive_avg_pool2d(input, _fill_in(output_size, input))


def adaptive_avg_pool3d(input: Tensor, output_size: _OutputSizes) -> Tensor:
    """Average pooling of a volume to a given size. None keeps a dimension's size."""
    return _C.adaptive_avg_pool3d(input, _fill_in(output_size, input))


def _lp_pool(
    spatial: int,
    input: Tensor,
    norm_type: float,
    kernel_size: _Sizes,
    stride: _Sizes | None,
    ceil_mode: bool,
) -> Tensor:
    if math.isinf(norm_type):
        largest = (max_pool1d, max_pool2d, max_pool3d)[spatial - 1]
        sign = math.copysign(1, norm_type)
        extremes: Tensor = largest(sign * input.abs(), kernel_size, stride, ceil_mode=ceil_mode)
        return extremes * sign
    average = (_C.avg_pool1d, _C.avg_pool2d, _C.avg_pool3d)[spatial - 1]
    means = average(input.pow(norm_type), kernel_size, _given(stride), 0, ceil_mode)
    sums = means * math.prod(_each(kernel_size, spatial))
    # The root has no slope at 0. The mask gives a window of zeros the gradient 0 in place of NaN.
    return sums.masked_fill(sums == 0, 0).pow(1 / norm_type)


def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The root of the sum of powers in each window of a sequence."""
    return _lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The root of the sum of powers in each window of an image."""
    return _lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The root of the sum of powers in each window of a volume."""
    return _lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


def _max_unpool(
    spatial: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None,
    padding: _Sizes,
    output_size: Sequence[int] | None,
) -> Tensor:
    name = f"max_unpool{spatial}d"
    if input.dim() not in (spatial + 1, spatial + 2) or indices.shape != input.shape:
        raise RuntimeError(
            f"{name}: expected an input of {spatial + 1} or {spatial + 2} dimensions and indices "
            f"of the same shape, but got {list(input.shape)} and {list(indices.shape)}"
        )
    strides = _each(kernel_size if stride is None else stride, spatial)
    window = _each(kernel_size, spatial), strides, _each(padding, spatial)
    sizes = [
        (count - 1) * step + width - 2 * pad
        for count, width, step, pad in zip(input.shape[-spatial:], *window, strict=True)
    ]
    if output_size is not None:
        wanted = list(output_size[2:] if len(output_size) == spatial + 2 else output_size)
        if len(wanted) != spatial or any(
            abs(size - usual) >= step
            for size, usual, step in zip(wanted, sizes, strides, strict=True)
        ):
            raise ValueError(
                f"{name}: output_size {list(output_size)} is not within a stride of {sizes}"
            )
        sizes = wanted
    leading = input.shape[:-spatial]
    planes = input.new_zeros((*leading, math.prod(sizes)))
    planes.scatter_(-1, indices.flatten(-spatial), input.flatten(-spatial))
    images = planes.view(*leading, *sizes)
    if spatial == 2 and input.dim() == 4 and not input.is_contiguous() and input.stride(1) == 1:
        return images.contiguous(memory_format=channels_last)
    return images


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Puts the maxima from `max_pool1d` back in their places, among zeros."""
    return _max_unpool(1, input, indices, kernel_size, stride, padding, output_size)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Puts the maxima from `max_pool2d` back in their places, among zeros."""
    return _max_unpool(2, input, indices, kernel_size, stride, padding, output_size)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: _Sizes,
    stride: _Sizes | None = None,
    padding: _Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Puts the maxima from `max_pool3d` back in their places, among zeros."""
    return _max_unpool(3, input, indices, kernel_size, stride, padding, output_size)
