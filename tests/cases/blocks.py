"""Sliding blocks as columns, and shuffles."""

from oracle import ALL, FLOATS, Case, T

UNFOLD, FOLD = "nn.functional.unfold", "nn.functional.fold"
# kernel_size, dilation, padding and stride, with the number of blocks in an image of 7 by 12.
BLOCKS = [
    (((2, 3), 1, 0, 1), 60),
    (((2, 3), (2, 1), (1, 2), (3, 2)), 21),
    (((3, 2), (1, 13), (4, 1), (5, 1)), 3),
]

CASES = [
    *(Case(UNFOLD, T(2, 3, 7, 12), *blocks, order=2, terms=6) for blocks, _ in BLOCKS),
    *(Case(FOLD, T(2, 12, count), (7, 12), *blocks, order=2, terms=6) for blocks, count in BLOCKS),
    Case(UNFOLD, T(3, 4, 4), 2, dtypes=(*FLOATS, "bool"), terms=4),
    Case(FOLD, T(8, 9), 4, 2, dtypes=(*FLOATS, "bool"), terms=4),
    Case(UNFOLD, T(0, 3, 4, 4), 2),
    *(Case(UNFOLD, T(2, 4, 4), size, raises=RuntimeError) for size in (0, 5, (2, 2, 2))),
    *(Case(FOLD, x, 4, 2, raises=RuntimeError) for x in (T(8, 8), T(7, 9), T(9))),
    *(
        Case("channel_shuffle", x, 3, order=2)
        for x in (T(2, 6, 5), T(2, 6, 33, 32), T(2, 6, 3, 4, layout="channels_last"), T(0, 6, 2))
    ),
    Case("nn.functional.channel_shuffle", T(2, 4, 3), 2, dtypes=ALL),
    *(Case("channel_shuffle", T(2, 4, 3), groups, raises=RuntimeError) for groups in (0, 3)),
    *(
        Case(name, T(*shape, layout=layout), 3)
        for name in ("pixel_shuffle", "pixel_unshuffle")
        for shape in [(2, 18, 30, 39), (9, 3, 6)]
        for layout in (None, "channels_last")
    ),
]
