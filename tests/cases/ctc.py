"""Connectionist temporal classification."""

from oracle import Case, T


def ctc(torch, scores, *args, **options):
    return torch.nn.functional.ctc_loss(scores.log_softmax(-1), *args, **options)


def integers(values, dtype="int64"):
    return T(values=values, dtype=dtype)


PADDED = integers([[1, 2, 2, 3], [3, -1, -1, -1], [9, 9, 9, 9]])
JOINED = integers([1, 2, 2, 3, 3], "int32")
LENGTHS = ([9, 4, 3], [4, 1, 0])
LONG = T(4, 20, dtype="int64", low=0, high=11)

CASES = [
    *(
        Case(ctc, T(9, 3, 4), targets, *LENGTHS, reduction=reduction, terms=9)
        for targets in (PADDED, JOINED)
        for reduction in ("mean", "sum", "none")
    ),
    Case(ctc, T(9, 3, 4), PADDED, *map(integers, LENGTHS), terms=9, meta=False),
    Case(ctc, T(9, 4), integers([1, 1]), [9], [2], reduction="none", terms=9),
    Case(ctc, T(60, 4, 12), LONG, [60, 55, 41, 60], [20, 17, 9, 1], blank=11, terms=60),
    Case(ctc, T(9, 3, 4), PADDED, [4, 0, 0], [4, 1, 0], reduction="none", order=0),
    Case(ctc, T(9, 3, 4), PADDED, [4, 9, 0], [4, 1, 0], zero_infinity=True, terms=9),
    # Scores that are not normalized show the term that log_softmax would remove.
    Case("nn.functional.ctc_loss", T(9, 3, 4, low=-2, high=-1), PADDED, *LENGTHS, terms=9),
    Case("nn.functional.ctc_loss", T(9, 3, 4), PADDED, [4, 9, 2], [4, 1, 0], dtypes="float32"),
    Case(ctc, T(9, 3, 4), PADDED, [10, 4, 3], [4, 1, 0], raises=RuntimeError),
    Case(ctc, T(9, 3, 4), PADDED, [9, 4, 3], [5, 1, 0], raises=RuntimeError),
    Case(ctc, T(9, 3, 4), PADDED, [9, 4, 3], [4, -1, 0], raises=RuntimeError),
    Case(ctc, T(9, 3, 4), JOINED, [9, 4, 3], [4, 1, 1], raises=RuntimeError),
    Case(ctc, T(9, 3, 4), PADDED, [9, 4], [4, 1], raises=RuntimeError),
    Case(ctc, T(9, 3, 4), PADDED, *LENGTHS, blank=4, raises=RuntimeError),
]
