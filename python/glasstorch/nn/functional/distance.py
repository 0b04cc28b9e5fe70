"""Lengths of vectors, and distances and angles between them."""

from collections.abc import Sequence

from glasstorch import _C
from glasstorch._C import Tensor, cosine_similarity, pairwise_distance, pdist

__all__ = ["cosine_similarity", "normalize", "pairwise_distance", "pdist"]


def normalize(
    input: Tensor,
    p: float = 2.0,
    dim: int | Sequence[int] = 1,
    eps: float = 1e-12,
    out: Tensor | None = None,
) -> Tensor:
    """Divides the vectors along `dim` by their p-norms, or by `eps` where that is larger."""
    norms = input.norm(p, dim, keepdim=True).clamp_min(eps)
    return input / norms if out is None else _C.div(input, norms, out=out)
