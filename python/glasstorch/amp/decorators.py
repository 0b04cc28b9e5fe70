"""Decorators that fit a custom Function's two passes to autocast."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from glasstorch import _types
from glasstorch._tensor import Tensor
from glasstorch.amp.autocast_mode import autocast, get_autocast_dtype, is_autocast_enabled


def _cast(value: Any, dtype: _types.dtype) -> Any:
    if isinstance(value, Tensor):
        is_eligible = value.is_floating_point() and value.dtype != _types.float64 and value.is_cpu
        return value.to(dtype) if is_eligible else value
    if isinstance(value, Mapping):
        return {key: _cast(item, dtype) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_cast(item, dtype) for item in value)
    return value


def custom_fwd(
    fwd: Callable[..., Any] | None = None,
    *,
    device_type: str,
    cast_inputs: _types.dtype | None = None,
) -> Any:
    """Notes the autocast mode of `forward`, for `custom_bwd`.

    With `cast_inputs`, autocast instead converts the floating arguments to that dtype, and is off.
    """
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        enabled = is_autocast_enabled(device_type)
        ctx._dtype = get_autocast_dtype(device_type)
        ctx._fwd_used_autocast = enabled and cast_inputs is None
        if not enabled or cast_inputs is None:
            return fwd(ctx, *args, **kwargs)
        with autocast(device_type, enabled=False):
            return fwd(ctx, *_cast(args, cast_inputs), **_cast(kwargs, cast_inputs))

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """Runs `backward` in the autocast mode that `forward` had."""
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with autocast(device_type, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *grads)

    return backward
