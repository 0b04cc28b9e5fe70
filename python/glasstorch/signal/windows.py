"""Windows of `M` points, with SciPy's names.

With `sym=True` a window is symmetric, for designing filters. With `sym=False` it is periodic, for
spectra: the symmetric window of `M + 1` points without its last. Each also takes the `dtype`,
`layout`, `device` and `requires_grad` of any factory.
"""

import math
from collections.abc import Callable, Iterable
from typing import TypedDict, Unpack

from glasstorch import _C, _types
from glasstorch._C import Tensor

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]


class _Options(TypedDict, total=False):
    dtype: _types.dtype | None
    layout: _types.layout
    device: _types.device | str | None
    requires_grad: bool


def _sample(
    length: int,
    curve: Callable[[Tensor], Tensor],
    *,
    dtype: _types.dtype | None = None,
    layout: _types.layout = _types.strided,
    device: _types.device | str | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """`curve` at 0, 1, 2, ..., computed in float64."""
    dtype = _C.get_default_dtype() if dtype is None else dtype
    if length < 0:
        raise ValueError(f"a window needs a non-negative length, but got M={length}")
    if layout is not _types.strided:
        raise ValueError(f"a window must be strided, but got {layout}")
    if dtype not in (_types.float32, _types.float64):
        raise ValueError(f"a window must be float32 or float64, but got {dtype}")
    points = _C.arange(length, dtype=_types.float64, device=device)
    return curve(points).to(dtype).requires_grad_(requires_grad)


def _middle(length: int, sym: bool) -> float:
    """Where a window peaks."""
    return (length - 1) / 2 if sym or length == 1 else length / 2


def general_cosine(
    M: int, *, a: Iterable[float], sym: bool = True, **options: Unpack[_Options]
) -> Tensor:
    """A sum of cosines, in which the one with `k` periods has the weight `a[k]`."""

    def curve(points: Tensor) -> Tensor:
        if M <= 1:
            return _C.ones_like(points)
        if not isinstance(a, Iterable):
            raise TypeError(f"the coefficients must be a list or tuple, but got {a!r}")
        angles = (points / _middle(M, sym) - 1) * math.pi
        terms = [weight * _C.cos(angles * periods) for periods, weight in enumerate(a)]
        if not terms:
            raise ValueError("the coefficients cannot be empty")
        return sum(terms[1:], terms[0])

    return _sample(M, curve, **options)


def general_hamming(
    M: int, *, alpha: float = 0.54, sym: bool = True, **options: Unpack[_Options]
) -> Tensor:
    """One period of a cosine that swings about `alpha` and peaks at 1."""
    return general_cosine(M, a=[alpha, 1 - alpha], sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """One period of a cosine, from 0.08 up to 1 and back."""
    return general_hamming(M, sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """One period of a cosine, from 0 up to 1 and back."""
    return general_hamming(M, alpha=0.5, sym=sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Three cosine terms, with lower side lobes than `hann`."""
    return general_cosine(M, a=[0.42, 0.5, 0.08], sym=sym, **options)


def nuttall(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """The four cosine terms that have the lowest side lobes."""
    return general_cosine(M, a=[0.3635819, 0.4891775, 0.1365995, 0.0106411], sym=sym, **options)


def bartlett(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A triangle, from 0 up to 1 and back."""
    return _sample(
        M, lambda n: _C.bartlett_window(M, not sym, dtype=n.dtype, device=n.device), **options
    )


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A window made from the Bessel function `i0`, which narrows as `beta` grows."""
    if beta < 0:
        raise ValueError(f"beta must be non-negative, but is {beta}")
    return _sample(
        M, lambda n: _C.kaiser_window(M, not sym, beta, dtype=n.dtype, device=n.device), **options
    )


def cosine(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Half a period of a sine, sampled in the middle of each step."""
    steps = 2 * _middle(M, sym) + 1
    return _sample(M, lambda n: _C.sin((n + 0.5) / steps * math.pi), **options)


def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    **options: Unpack[_Options],
) -> Tensor:
    """A peak at `center`, which falls by a factor of e every `tau` points."""
    if tau <= 0:
        raise ValueError(f"tau must be positive, but is {tau}")
    if sym and center is not None:
        raise ValueError("a symmetric window cannot be given a center; pass sym=False")
    peak = _middle(M, sym) if center is None else center
    return _sample(M, lambda n: _C.exp(_C.abs(n - peak) / -tau), **options)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A bell curve whose standard deviation is `std` points."""
    if std <= 0:
        raise ValueError(f"the standard deviation must be positive, but is {std}")
    return _sample(M, lambda n: _C.exp(_C.square((n - _middle(M, sym)) / std) / -2), **options)
