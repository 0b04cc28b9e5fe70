"""Batches of sequences that differ in length."""

from collections.abc import Iterable

import glasstorch
from glasstorch import Tensor

__all__ = ["pad_sequence", "unpad_sequence"]


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack sequences as (longest, batch, ...), filling the shorter ones with `padding_value`."""
    sequences = list(sequences)
    if not sequences:
        raise RuntimeError("pad_sequence: received an empty list of sequences")
    if padding_side not in ("left", "right"):
        raise RuntimeError(
            f"pad_sequence: padding_side must be left or right, not {padding_side!r}"
        )
    first, longest = sequences[0], max(len(sequence) for sequence in sequences)
    leading = (len(sequences), longest) if batch_first else (longest, len(sequences))
    padded = first.new_full((*leading, *first.shape[1:]), padding_value)
    for index, sequence in enumerate(sequences):
        start = 0 if padding_side == "right" else longest - len(sequence)
        padded.select(0 if batch_first else 1, index).narrow(0, start, len(sequence)).copy_(
            sequence
        )
    return padded


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Undo `pad_sequence`, given each sequence's length."""
    rows = padded_sequences.unbind(0 if batch_first else 1)
    sizes = glasstorch.as_tensor(lengths).tolist()
    return [row[:size].clone() for row, size in zip(rows, sizes, strict=True)]
