"""Translates the old way of choosing a loss's reduction."""

import warnings


def legacy_reduction(size_average: bool | None, reduce: bool | None) -> str:
    """The `reduction` that the two old arguments stand for. Each is true unless it is given."""
    if reduce is not None and not reduce:
        reduction = "none"
    else:
        reduction = "mean" if size_average is None or size_average else "sum"
    message = f"size_average and reduce are deprecated; pass reduction='{reduction}' instead"
    warnings.warn(message, stacklevel=3)
    return reduction
