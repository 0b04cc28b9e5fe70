"""The loss functions.

Each gives one term per element or sample, and `reduction` says what becomes of the terms: "mean",
"sum" or "none". `size_average` and `reduce` are the old way to say that.
"""

import warnings

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch.nn._reduction import legacy_reduction
from glasstorch.nn.functional.likelihood_loss import ctc_loss, gaussian_nll_loss, poisson_nll_loss
from glasstorch.nn.functional.linear_loss import linear_cross_entropy

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "ctc_loss",
    "gaussian_nll_loss",
    "huber_loss",
    "kl_div",
    "l1_loss",
    "linear_cross_entropy",
    "mse_loss",
    "nll_loss",
    "poisson_nll_loss",
    "smooth_l1_loss",
]


def _warn_of_broadcasting(input: Tensor, target: Tensor) -> None:
    """A [n, 1] input against a [n] target compares every pair, which is seldom what was meant."""
    if input.shape != target.shape:
        warnings.warn(
            f"Using a target size {tuple(target.shape)} that differs from the input size "
            f"{tuple(input.shape)}. They are broadcast, which may not be what you meant.",
            stacklevel=3,
        )


def _reduce_weighted(
    terms: Tensor, input: Tensor, weight: Tensor, reduction: str, *, mean_by_weight: bool
) -> Tensor:
    """Multiplies the terms by `weight`, and reduces them."""
    if weight.shape != input.shape:
        raise ValueError(
            f"weight must have the input's shape {list(input.shape)}, not {list(weight.shape)}"
        )
    terms = terms * weight
    if reduction == "none":
        return terms
    if reduction == "sum":
        return terms.sum()
    if reduction == "mean":
        return terms.sum() / weight.sum() if mean_by_weight else terms.mean()
    raise ValueError(f"{reduction} is not a valid value for reduction; use 'none', 'sum' or 'mean'")


def _check_is_constant(**weights: Tensor | None) -> None:
    """Refuses a weight that expects a gradient."""
    for name, weight in weights.items():
        if weight is not None and weight.requires_grad and _C.is_grad_enabled():
            raise RuntimeError(f"this loss is not differentiable with respect to {name}; detach it")


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The negative log-probability that the softmax of `input` gives to each target.

    `input` is [classes] or [batch, classes, ...]. `target` holds a class for each sample, or has
    the input's shape and holds probabilities. `weight` scales each class's terms, samples of class
    `ignore_index` do not count, and `label_smoothing` is the share of each target that is spread
    over all classes.
    """
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    return _C.cross_entropy(input, target, weight, reduction, ignore_index, label_smoothing)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Like `cross_entropy` with a target of classes, for an input of log-probabilities."""
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    return _C.nll_loss(input, target, weight, reduction, ignore_index)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared difference. With `weight`, the mean divides by the total weight."""
    _warn_of_broadcasting(input, target)
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    if weight is None:
        return _C.mse_loss(input, target, reduction)
    terms = _C.mse_loss(input, target, "none")
    return _reduce_weighted(terms, input, weight, reduction, mean_by_weight=True)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute difference. With `weight`, the mean divides by the total weight."""
    _warn_of_broadcasting(input, target)
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    if weight is None:
        return _C.l1_loss(input, target, reduction)
    terms = _C.l1_loss(input, target, "none")
    return _reduce_weighted(terms, input, weight, reduction, mean_by_weight=True)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute difference, with a parabola in place of its corner up to `beta`."""
    _warn_of_broadcasting(input, target)
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    if beta == 0:
        return _C.l1_loss(input, target, reduction)
    return _C.smooth_l1_loss(input, target, reduction, beta)


def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Half the squared difference up to `delta`, and a straight line from there."""
    _warn_of_broadcasting(input, target)
    if weight is None:
        return _C.huber_loss(input, target, reduction, delta)
    terms = _C.huber_loss(input, target, "none", delta)
    return _reduce_weighted(terms, input, weight, reduction, mean_by_weight=False)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross-entropy of yes-or-no probabilities. No logarithm counts for less than -100."""
    _check_is_constant(weight=weight)
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    return _C.binary_cross_entropy(input, target, weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of the input's sigmoid. `pos_weight` scales the terms for "yes"."""
    _check_is_constant(weight=weight, pos_weight=pos_weight)
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    return _C.binary_cross_entropy_with_logits(input, target, weight, pos_weight, reduction)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """The Kullback-Leibler divergence of `target` from the log-probabilities in `input`.

    `reduction="batchmean"` gives the average divergence; "mean" also divides by the classes.
    """
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    elif reduction == "mean":
        message = "reduction='mean' divides by all elements; 'batchmean' gives the divergence"
        warnings.warn(message, stacklevel=2)
    if reduction != "batchmean":
        return _C.kl_div(input, target, reduction, log_target)
    total = _C.kl_div(input, target, "sum", log_target)
    return total / input.size(0) if input.dim() > 0 else total
