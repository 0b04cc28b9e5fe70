"""Negative log-likelihoods of counts, measurements and sequences. Reductions are as in loss.py."""

from collections.abc import Sequence

from glasstorch import _C
from glasstorch._C import Tensor
from glasstorch._losses import as_lengths
from glasstorch.nn._reduction import legacy_reduction


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The loss of counts under Poisson rates, or with `log_input` under their logarithms.

    `full` adds the term log(target!), by Stirling's approximation.
    """
    if size_average is not None or reduce is not None:
        reduction = legacy_reduction(size_average, reduce)
    return _C.poisson_nll_loss(input, target, log_input, full, eps, reduction)


def _variances_for(input: Tensor, var: Tensor) -> Tensor:
    if var.shape == input.shape:
        return var
    if var.shape == input.shape[:-1]:
        return var.unsqueeze(-1)
    if var.dim() == input.dim():
        pairs = zip(var.shape, input.shape, strict=True)
        if [size for size, wanted in pairs if size != wanted] == [1]:
            return var
    raise ValueError(
        f"var must have the input's shape {list(input.shape)}, at most without its last dimension "
        f"or with a size of 1 in one, but has shape {list(var.shape)}"
    )


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """The loss of `target` under normal distributions of mean `input` and variance `var`.

    No variance counts for less than `eps`, and `full` adds the constant term.
    """
    var = _variances_for(input, var) if isinstance(var, Tensor) else input.new_full((), var)
    if not var.is_meta and (var < 0).any():
        raise ValueError("var has negative entries, which no variance can be")
    return _C.gaussian_nll_loss(input, target, var, full, eps, reduction)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Connectionist temporal classification: the loss of labels whose alignment is unknown.

    `log_probs` is the log_softmax of [frames, batch, classes] or [frames, classes]. `targets` has a
    padded row for each sample, or all their labels in one. The mean first divides each loss by its
    target's length. A target that is too long for its frames has an infinite loss, or with
    `zero_infinity` a loss and a gradient of zero.
    """
    lengths = as_lengths(input_lengths), as_lengths(target_lengths)
    return _C.ctc_loss(log_probs, targets, *lengths, blank, reduction, zero_infinity)
