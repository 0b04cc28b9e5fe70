"""Ways to fill a tensor with a layer's starting values.

Each works in place, records no gradient, returns its tensor, and draws what PyTorch draws.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import glasstorch
from glasstorch import Generator, Tensor, no_grad

_GAINS = {
    **dict.fromkeys(["linear", "sigmoid", "conv1d", "conv2d", "conv3d"], 1),
    **dict.fromkeys(["conv_transpose1d", "conv_transpose2d", "conv_transpose3d"], 1),
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for the variance a nonlinearity removes. `param` is a slope."""
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, int | float):
            raise ValueError(f"negative_slope {param} not a valid number")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """How many inputs feed one output of this weight, and how many outputs one input feeds."""
    if tensor.dim() < 2:
        raise ValueError(
            "Fan in and fan out can not be computed for tensor with fewer than 2 dimensions "
            f"(shape {list(tensor.shape)})"
        )
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    modes = ("fan_in", "fan_out")
    if mode.lower() not in modes:
        raise ValueError(f"Mode {mode} not supported, please use one of {modes}")
    return _calculate_fan_in_and_fan_out(tensor)[modes.index(mode.lower())]


# Libraries replace the public functions one by one, so these do not call each other.


def _no_grad_uniform_(
    tensor: Tensor, a: float, b: float, generator: Generator | None = None
) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def _no_grad_normal_(
    tensor: Tensor, mean: float, std: float, generator: Generator | None = None
) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def _no_grad_fill_(tensor: Tensor, val: float) -> Tensor:
    with no_grad():
        return tensor.fill_(val)


def _no_grad_zero_(tensor: Tensor) -> Tensor:
    return _no_grad_fill_(tensor, 0)


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly from [a, b)."""
    return _no_grad_uniform_(tensor, a, b, generator)


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw from a normal distribution."""
    return _no_grad_normal_(tensor, mean, std, generator)


def _no_grad_trunc_normal_(
    tensor: Tensor, mean: float, std: float, a: float, b: float, generator: Generator | None = None
) -> Tensor:
    if not a <= b:
        raise RuntimeError(f"trunc_normal_: the interval [{a}, {b}] is empty")
    if tensor.is_meta:
        return tensor
    if not a - 2 * std <= mean <= b + 2 * std:
        warnings.warn("trunc_normal_: mean is more than 2 std from [a, b]", stacklevel=3)

    def propose_normal() -> tuple[Tensor, Tensor]:
        values = glasstorch.empty_like(tensor).normal_(mean, std, generator=generator)
        return values, (values < a) | (values > b)

    def propose_uniform() -> tuple[Tensor, Tensor]:
        values = glasstorch.empty_like(tensor).uniform_(a, b, generator=generator)
        peak = min(max(mean, a), b)
        log_density = -0.5 * ((values - mean) / std) ** 2 + 0.5 * ((peak - mean) / std) ** 2
        chance = glasstorch.empty_like(tensor).uniform_(generator=generator)
        return values, chance.log() > log_density

    low, high = (math.erf((bound - mean) / std / math.sqrt(2)) for bound in (a, b))
    # Normal proposals would nearly all miss an interval that holds little of the distribution.
    propose = propose_normal if (high - low) / 2 > 0.3 else propose_uniform
    with no_grad():
        result, pending = propose()
        while pending.any():
            values, rejected = propose()
            result = glasstorch.where(pending, values, result)
            pending &= rejected
        return tensor.copy_(result)


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Draw from the part of a normal distribution that lies in [a, b], by rejection."""
    return _no_grad_trunc_normal_(tensor, mean, std, a, b, generator)


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill with one value."""
    return _no_grad_fill_(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    """Fill with ones."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Fill with zeros."""
    return _no_grad_zero_(tensor)


def _check_matrix(name: str, tensor: Tensor) -> None:
    if tensor.dim() != 2:
        raise ValueError(f"{name}: expected 2 dimensions, got shape {list(tensor.shape)}")


def eye_(tensor: Tensor) -> Tensor:
    """Make a matrix the identity, so that a linear layer passes its inputs on."""
    _check_matrix("eye_", tensor)
    with no_grad():
        tensor.zero_().diagonal().fill_(1)
    return tensor


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Make a convolution's weight pass its input channels on."""
    if not 3 <= tensor.dim() <= 5:
        raise ValueError(f"dirac_: expected 3, 4 or 5 dimensions, got shape {list(tensor.shape)}")
    if tensor.shape[0] % groups:
        raise ValueError(f"dirac_: {tensor.shape[0]} channels do not divide into {groups} groups")
    with no_grad():
        centres = tensor.zero_()[:, :, *(size // 2 for size in tensor.shape[2:])]
        for group in centres.chunk(groups):
            group.diagonal().fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draw uniformly with variance gain² · 2 / (fan_in + fan_out), after Glorot and Bengio."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Draw normally with variance gain² · 2 / (fan_in + fan_out), after Glorot and Bengio."""
    return _no_grad_normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if tensor.numel() == 0:
        warnings.warn("Initializing zero-element tensors is a no-op", stacklevel=3)
        return 1.0
    return calculate_gain(nonlinearity, slope) / math.sqrt(_calculate_correct_fan(tensor, mode))


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw uniformly with variance gain² / fan, after He et al. `a` is the leaky slope."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Draw normally with variance gain² / fan, after He et al. `a` is the leaky slope."""
    return _no_grad_normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Draw orthonormal rows or columns, whichever are fewer. Later dimensions count as one."""
    from glasstorch import linalg

    if tensor.dim() < 2:
        raise ValueError(f"orthogonal_: expected 2 or more dimensions, got {list(tensor.shape)}")
    if tensor.numel() == 0 or tensor.is_meta:
        return tensor
    rows = tensor.shape[0]
    draw = tensor.new_empty((rows, tensor.numel() // rows)).normal_(generator=generator)
    is_wide = rows < draw.shape[1]
    tall = (draw.mT if is_wide else draw).to(
        glasstorch.promote_types(draw.dtype, glasstorch.float32)
    )
    basis, triangle = linalg.qr(tall)
    # QR is unique only up to signs. Fixing them makes every orthogonal matrix equally likely.
    basis = basis * (gain * triangle.diagonal().sgn())
    with no_grad():
        return tensor.copy_((basis.mT if is_wide else basis).reshape(tensor.shape))


def sparse_(
    tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None
) -> Tensor:
    """Draw normally, then zero a random share `sparsity` of each column."""
    _check_matrix("sparse_", tensor)
    rows = tensor.shape[0]
    with no_grad():
        for column in tensor.normal_(0, std, generator=generator).unbind(1):
            column[glasstorch.randperm(rows)[: math.ceil(sparsity * rows)]] = 0
    return tensor


def _old_name(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    name = function.__name__.removesuffix("_")

    def warn_and_call(*args: Any, **kwargs: Any) -> Tensor:
        warnings.warn(f"nn.init.{name} is deprecated; use {name}_", FutureWarning, stacklevel=2)
        return function(*args, **kwargs)

    warn_and_call.__name__ = warn_and_call.__qualname__ = name
    warn_and_call.__doc__ = f"The old name of `{name}_`."
    return warn_and_call


uniform = _old_name(uniform_)
normal = _old_name(normal_)
constant = _old_name(constant_)
eye = _old_name(eye_)
dirac = _old_name(dirac_)
xavier_uniform = _old_name(xavier_uniform_)
xavier_normal = _old_name(xavier_normal_)
kaiming_uniform = _old_name(kaiming_uniform_)
kaiming_normal = _old_name(kaiming_normal_)
orthogonal = _old_name(orthogonal_)
sparse = _old_name(sparse_)
