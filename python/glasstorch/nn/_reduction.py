"""Translates between the ways of choosing a loss's reduction: a name, a number, or two flags."""

import warnings

from glasstorch._losses import REDUCTIONS


def get_enum(reduction: str) -> int:
    """The number that the top-level losses take for a reduction."""
    if reduction not in REDUCTIONS:
        raise ValueError(f"{reduction} is not a valid value for reduction; use one of {REDUCTIONS}")
    return REDUCTIONS.index(reduction)


def legacy_get_string(
    size_average: bool | None, reduce: bool | None, emit_warning: bool = True
) -> str:
    """The `reduction` that the two old arguments stand for. Each is true unless it is given."""
    if reduce is not None and not reduce:
        reduction = "none"
    else:
        reduction = "mean" if size_average is None or size_average else "sum"
    if emit_warning:
        message = f"size_average and reduce are deprecated; pass reduction='{reduction}' instead"
        warnings.warn(message, stacklevel=3)
    return reduction


def legacy_get_enum(
    size_average: bool | None, reduce: bool | None, emit_warning: bool = True
) -> int:
    """The same, as a number."""
    return get_enum(legacy_get_string(size_average, reduce, emit_warning))


legacy_reduction = legacy_get_string
