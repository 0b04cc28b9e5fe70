"""The losses that PyTorch also has at its top level, where a reduction is a number.

0 stands for "none", 1 for "mean" and 2 for "sum". As in PyTorch, the default here is not to reduce.
"""

from collections.abc import Sequence

from glasstorch import _C
from glasstorch._C import Tensor

__all__ = [
    "binary_cross_entropy_with_logits",
    "cosine_embedding_loss",
    "ctc_loss",
    "hinge_embedding_loss",
    "kl_div",
    "margin_ranking_loss",
    "poisson_nll_loss",
    "triplet_margin_loss",
]

REDUCTIONS = ("none", "mean", "sum")


def _named(reduction: int) -> str:
    if not isinstance(reduction, int):
        raise TypeError(f"reduction must be a number here, not {reduction!r}; see nn.functional")
    if not 0 <= reduction < len(REDUCTIONS):
        raise ValueError(f"reduction must be 0 (none), 1 (mean) or 2 (sum), not {reduction}")
    return REDUCTIONS[reduction]


def as_lengths(lengths: Tensor | Sequence[int]) -> Sequence[int]:
    """The lengths of a batch of sequences, as plain numbers."""
    if not isinstance(lengths, Tensor):
        return lengths
    if lengths.is_floating_point() or lengths.is_complex():
        raise RuntimeError(f"lengths must be integral, not {lengths.dtype}")
    numbers: list[int] = lengths.reshape(-1).tolist()
    return numbers


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = 0,
) -> Tensor:
    """The cross-entropy of the input's sigmoid against yes-or-no targets."""
    return _C.binary_cross_entropy_with_logits(input, target, weight, pos_weight, _named(reduction))


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 0
) -> Tensor:
    """Aligns the vectors whose target is 1, and parts those whose target is -1."""
    return _C.cosine_embedding_loss(input1, input2, target, margin, _named(reduction))


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: int = 0,
    zero_infinity: bool = False,
) -> Tensor:
    """The loss of labels whose alignment with the frames is unknown."""
    lengths = as_lengths(input_lengths), as_lengths(target_lengths)
    return _C.ctc_loss(log_probs, targets, *lengths, blank, _named(reduction), zero_infinity)


def hinge_embedding_loss(
    input: Tensor, target: Tensor, margin: float = 1.0, reduction: int = 0
) -> Tensor:
    """A distance where the target is 1, and what it lacks of `margin` where the target is -1."""
    return _C.hinge_embedding_loss(input, target, margin, _named(reduction))


def kl_div(
    input: Tensor, target: Tensor, reduction: int = 0, *, log_target: bool = False
) -> Tensor:
    """The terms of the Kullback-Leibler divergence of `target` from log-probabilities."""
    return _C.kl_div(input, target, _named(reduction), log_target)


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 0
) -> Tensor:
    """Ranks `input1` above `input2` where the target is 1, and below it where it is -1."""
    return _C.margin_ranking_loss(input1, input2, target, margin, _named(reduction))


def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Tensor:
    """The negative log-likelihood of counts under Poisson distributions."""
    return _C.poisson_nll_loss(input, target, log_input, full, eps, _named(reduction))


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: int = 0,
) -> Tensor:
    """Draws `positive` nearer to `anchor` than `negative` is, by `margin`."""
    name = _named(reduction)
    return _C.triplet_margin_loss(anchor, positive, negative, margin, p, eps, swap, name)
