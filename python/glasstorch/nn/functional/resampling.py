"""Resizing of sequences, images and volumes, and sampling them at given points."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor

__all__ = [
    "GRID_SAMPLE_INTERPOLATION_MODES",
    "GRID_SAMPLE_PADDING_MODES",
    "affine_grid",
    "grid_sample",
    "interpolate",
    "upsample",
    "upsample_bilinear",
    "upsample_nearest",
]

GRID_SAMPLE_INTERPOLATION_MODES = {"bilinear": 0, "nearest": 1, "bicubic": 2}
GRID_SAMPLE_PADDING_MODES = {"zeros": 0, "border": 1, "reflection": 2}

_Size = int | Sequence[int] | None
_Factor = float | Sequence[float] | None

# For each mode, its filter and the numbers of spatial dimensions that it takes.
_MODES = {
    "nearest": ("nearest", (1, 2, 3)),
    "nearest-exact": ("nearest-exact", (1, 2, 3)),
    "area": ("area", (1, 2, 3)),
    "linear": ("linear", (1,)),
    "bilinear": ("linear", (2,)),
    "trilinear": ("linear", (3,)),
    "bicubic": ("cubic", (2,)),
    "lanczos": ("lanczos", (2,)),
}


def _for_each_axis(name: str, value: Any, input: Tensor) -> list[Any]:
    spatial = input.dim() - 2
    if not isinstance(value, list | tuple):
        return [value] * spatial
    if len(value) != spatial:
        raise ValueError(
            f"interpolate: {name} {tuple(value)} must have the same number of spatial dimensions "
            f"as the input, whose shape is {list(input.shape)}"
        )
    return list(value)


def _filter_for(mode: str, input: Tensor, align_corners: bool | None, antialias: bool) -> str:
    """The name of the mode's filter, if the mode suits the input and the options."""
    if align_corners is not None and mode in ("nearest", "nearest-exact", "area"):
        raise ValueError(
            f"interpolate: align_corners option can only be set with an interpolating mode, "
            f"which '{mode}' is not"
        )
    if antialias and (mode not in ("bilinear", "bicubic", "lanczos") or input.dim() != 4):
        raise ValueError(
            "interpolate: antialias needs an input of 4 dimensions and the mode bilinear, bicubic "
            f"or lanczos, but the shape is {list(input.shape)} and the mode '{mode}'"
        )
    if mode not in _MODES:
        raise NotImplementedError(f"interpolate: the mode '{mode}' is none of {', '.join(_MODES)}")
    name, ranks = _MODES[mode]
    if input.dim() - 2 not in ranks:
        raise NotImplementedError(
            f"interpolate: mode '{mode}' needs {' or '.join(f'{rank + 2}D' for rank in ranks)} "
            f"input, but it has shape {list(input.shape)}"
        )
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("interpolate: mode 'lanczos' needs antialias=True, and no align_corners")
    return f"smooth-{name}" if antialias else name


def interpolate(
    input: Tensor,
    size: _Size = None,
    scale_factor: _Factor = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    With `align_corners`, the centres of the outer pixels stay in place, and otherwise their outer
    edges do. `antialias` widens the filter as an image shrinks. `recompute_scale_factor` spaces the
    new pixels by the rounded size, in place of the factor itself.
    """
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: exactly one of size and scale_factor should be defined")
    scales: list[Any] = []
    if size is None:
        scales = [float(each) for each in _for_each_axis("scale_factor", scale_factor, input)]
        if not all(map(math.isfinite, scales)):
            raise RuntimeError(f"interpolate: scale_factor must be finite, but is {scale_factor}")
        sizes = [math.floor(old * by) for old, by in zip(input.shape[2:], scales, strict=True)]
    elif recompute_scale_factor:
        raise ValueError("interpolate: recompute_scale_factor has no meaning with a size")
    else:
        sizes = _for_each_axis("size", size, input)
    name = _filter_for(mode, input, align_corners, antialias)
    if name == "area":
        averages = _C.adaptive_avg_pool1d, _C.adaptive_avg_pool2d, _C.adaptive_avg_pool3d
        return averages[len(sizes) - 1](input, sizes)
    op = getattr(_C, f"_upsample_{mode.replace('-', '_')}{len(sizes)}d{'_aa' if antialias else ''}")
    scales = [None] * 3 + ([] if recompute_scale_factor else scales)
    result: Tensor = op(input, sizes, name, bool(align_corners), *scales[-3:])
    return result


def _warn_of_old_name(name: str) -> None:
    message = f"`nn.functional.{name}` is deprecated; call `nn.functional.interpolate`"
    warnings.warn(message, stacklevel=3)


def upsample(
    input: Tensor,
    size: _Size = None,
    scale_factor: _Factor = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """An old name of `interpolate`."""
    _warn_of_old_name("upsample")
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: Tensor, size: _Size = None, scale_factor: _Factor = None) -> Tensor:
    """An old name of `interpolate` in nearest mode."""
    _warn_of_old_name("upsample_nearest")
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: _Size = None, scale_factor: _Factor = None) -> Tensor:
    """An old name of `interpolate` in bilinear mode, with the corners aligned."""
    _warn_of_old_name("upsample_bilinear")
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)


def _aligns_corners(name: str, align_corners: bool | None) -> bool:
    if align_corners is None:
        message = (
            f"{name} takes align_corners=False by default, but took True before PyTorch 1.3; "
            "pass it to say which is meant"
        )
        warnings.warn(message, stacklevel=3)
    return bool(align_corners)


def _mode_number(name: str, mode: str, numbers: dict[str, int]) -> int:
    if mode not in numbers:
        raise ValueError(f"grid_sample: {name} must be one of {', '.join(numbers)}, not '{mode}'")
    return numbers[mode]


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """The values of images or volumes at the points of `grid`.

    The grid's last dimension holds (x, y) or (x, y, z), each from -1 to 1 across the input.
    `padding_mode` says what lies outside it.
    """
    return _C.grid_sampler(
        input,
        grid,
        _mode_number("mode", mode, GRID_SAMPLE_INTERPOLATION_MODES),
        _mode_number("padding_mode", padding_mode, GRID_SAMPLE_PADDING_MODES),
        _aligns_corners("grid_sample", align_corners),
    )


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """The grid with which `grid_sample` applies the affine maps `theta`, giving shape `size`."""
    if not theta.is_floating_point():
        raise ValueError(f"affine_grid: theta must be floating, but is {theta.dtype}")
    spatial = len(size) - 2
    if spatial not in (2, 3):
        raise NotImplementedError(f"affine_grid: the size must have 4 or 5 values, but is {size}")
    if theta.shape[1:] != (spatial, spatial + 1):
        raise ValueError(
            f"affine_grid: the size {size} needs a batch of {spatial} by {spatial + 1} matrices, "
            f"but theta has shape {list(theta.shape)}"
        )
    if align_corners and min(size[2:]) == 1:
        message = "affine_grid: one pixel cannot lie in both corners, so it is put in the centre"
        warnings.warn(message, stacklevel=2)
    elif min(size) <= 0:
        raise ValueError(f"affine_grid: the size must be positive, but is {size}")
    return _C.affine_grid_generator(theta, size, _aligns_corners("affine_grid", align_corners))
