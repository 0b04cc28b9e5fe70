"""How `linear_cross_entropy` trades memory for speed and precision."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glasstorch import dtype

__all__ = ["LinearCrossEntropyOptions"]

_POLICIES = ("auto", "accurate", "balanced", "compact")


@dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """Asks `linear_cross_entropy` to take its batch in chunks.

    A chunk has `batch_chunk_size` rows. Without that, `chunking_method` chooses: "auto" for speed,
    "aspect_ratio:n" for logits of 1/n the input's size, and None for one chunk. The softmax is
    taken in `acc_dtype`, by default float32 or wider, and so are the products unless `acc_policy`
    is "compact". A graph can always be retained, which is all that `allow_retain_graph` asks.
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: dtype | None = None

    def __post_init__(self) -> None:
        size, method = self.batch_chunk_size, self.chunking_method
        if size is not None and not (isinstance(size, int) and size > 0):
            raise ValueError(f"batch_chunk_size must be a positive integer or None, not {size!r}")
        if method is not None and not re.fullmatch(r"auto|aspect_ratio(:[1-9][0-9]*)?", method):
            raise ValueError(
                f"chunking_method is 'auto', 'aspect_ratio[:n]' or None, not {method!r}"
            )
        if self.acc_policy not in _POLICIES:
            raise ValueError(f"acc_policy must be one of {_POLICIES}, not {self.acc_policy!r}")
