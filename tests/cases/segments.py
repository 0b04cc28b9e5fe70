"""Reductions over consecutive stretches."""

from oracle import Case, T

LENGTHS = T(values=[2, 0, 3, 1], dtype="int64")
OFFSETS = T(values=[[0, 2, 5], [1, 2, 4]], dtype="int32")

CASES = [
    case
    for how in ("sum", "prod", "mean", "max", "min")
    for case in [
        # We make it of a scatter, whose nodes it has.
        Case("segment_reduce", T(6, 2), how, lengths=LENGTHS, initial=0.5, node=False),
        Case("segment_reduce", T(6), how, lengths=LENGTHS, order=0),
        Case("segment_reduce", T(2, 5, 3), how, offsets=OFFSETS, axis=1, order=0),
    ]
]
CASES += [
    Case("segment_reduce", T(5), "sum", lengths=LENGTHS, raises=RuntimeError),
    Case("segment_reduce", T(5), "sum", raises=RuntimeError),
]
