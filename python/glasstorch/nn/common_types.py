"""Names for the argument types that many layers share."""

from collections.abc import Sequence
from typing import TypeAlias

import glasstorch

Device: TypeAlias = glasstorch.device | str | int | None
DType: TypeAlias = glasstorch.dtype | None
Sizes: TypeAlias = int | Sequence[int]
"""One size for every spatial dimension, or a size for each."""

# PyTorch's spellings, which programs import for their own annotations.
_size_any_t: TypeAlias = int | tuple[int, ...]
_size_1_t: TypeAlias = int | tuple[int]
_size_2_t: TypeAlias = int | tuple[int, int]
_size_3_t: TypeAlias = int | tuple[int, int, int]
