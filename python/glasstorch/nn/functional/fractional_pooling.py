"""Max pooling by a factor that need not be whole, in windows that are spaced at random."""

from collections.abc import Sequence
from typing import Any

from glasstorch import _C
from glasstorch._C import Tensor

__all__ = [
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
]

_Sizes = int | Sequence[int]
_Ratios = float | Sequence[float]


def _pool(
    spatial: int,
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None,
    output_ratio: _Ratios | None,
    samples: Tensor | None,
) -> tuple[Tensor, Tensor]:
    name = f"fractional_max_pool{spatial}d"

    def each(what: str, value: Any, error: type[Exception] = RuntimeError) -> Sequence[Any]:
        values = value if isinstance(value, Sequence) else [value] * spatial
        if len(values) != spatial:
            raise error(f"{name}: {what} takes one value or {spatial}, but is {value}")
        return values

    if output_size is None and output_ratio is None:
        raise ValueError(f"{name}: needs either an output_size or an output_ratio")
    if input.dim() not in (spatial + 1, spatial + 2):
        raise RuntimeError(
            f"{name}: expected an input of {spatial + 1} or {spatial + 2} dimensions, "
            f"but it has shape {list(input.shape)}"
        )
    if output_size is None:
        ratios = each("output_ratio", output_ratio, ValueError)
        output_size = [int(input.size(dim) * ratios[dim]) for dim in range(-spatial, 0)]
    if samples is None:
        batch = input.size(0) if input.dim() == spatial + 2 else 1
        shape = batch, input.size(-spatial - 1), spatial
        samples = _C.rand(shape, dtype=input.dtype, device=input.device)
    op = _C._fractional_max_pool2d if spatial == 2 else _C._fractional_max_pool3d
    sizes = each("kernel_size", kernel_size), each("output_size", output_size)
    output, indices = op(input, *sizes, samples.detach())
    return output, indices


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None = None,
    output_ratio: _Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Max pooling of an image to a size or by a ratio, with the maxima's positions if asked."""
    result = _pool(2, input, kernel_size, output_size, output_ratio, _random_samples)
    return result if return_indices else result[0]


def fractional_max_pool2d_with_indices(
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None = None,
    output_ratio: _Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`fractional_max_pool2d` that always returns the positions too."""
    return _pool(2, input, kernel_size, output_size, output_ratio, _random_samples)


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None = None,
    output_ratio: _Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """Max pooling of a volume to a size or by a ratio, with the maxima's positions if asked."""
    result = _pool(3, input, kernel_size, output_size, output_ratio, _random_samples)
    return result if return_indices else result[0]


def fractional_max_pool3d_with_indices(
    input: Tensor,
    kernel_size: _Sizes,
    output_size: _Sizes | None = None,
    output_ratio: _Ratios | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`fractional_max_pool3d` that always returns the positions too."""
    return _pool(3, input, kernel_size, output_size, output_ratio, _random_samples)
