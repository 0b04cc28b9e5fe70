"""Padding in each mode."""

from cases.complex import on_complex
from oracle import ALL, Case, T

PAD = "nn.functional.pad"
IMAGE = T(2, 3, 4, 5, layout="channels_last")
PROBLEMS = [
    (T(2, 5), (2, 4)),
    (T(2, 3, 5), (-1, 3)),
    (T(0, 3, 5), (1, 0)),
    (T(3, 4, 5), (1, 2, 3, 0)),
    (T(3, 8, 33, 47), (1, 1, 2, -2)),
    (IMAGE, (1, 1, 2, 0)),
    (T(2, 2, 3, 4, 5), (1, 2, 0, 1, 2, 1)),
]


def squared(torch, x, *arguments):
    return torch.nn.functional.pad(x, *arguments) ** 2


CASES = [
    *(Case(PAD, x, widths, value=1.5) for x, widths in PROBLEMS),
    *(
        Case(PAD, *problem, mode, terms=18)
        for problem in PROBLEMS
        for mode in ("reflect", "replicate")
    ),
    # PyTorch assembles circular padding from slices, and so has no node for it.
    *(Case(PAD, *problem, "circular", terms=8, node=False) for problem in PROBLEMS),
    *(Case(squared, T(2, 5), (2, 3), mode, order=2, terms=4) for mode in ("constant", "reflect")),
    *(Case(PAD, T(4, 3), widths) for widths in [(), (0, 0), (-1, 0, 0, -2), (-3, 2), (-2, -1)]),
    Case(PAD, T(4, 3), (1, 0, 0, 2), dtypes=ALL),
    Case(PAD, T(2, 3), (1, 1), "replicate", dtypes=("float16", "int64", "uint8"), terms=2),
    Case(PAD, T(0, 3), (0, 0, 1, 1)),
    *(Case(PAD, T(3), widths, raises=RuntimeError) for widths in [(1,), (1, 1, 1, 1), (-4, 3)]),
    Case(PAD, T(2, 3), (3, 0), "reflect", raises=RuntimeError),
    Case(PAD, T(2, 3), (4, 0), "circular", raises=RuntimeError),
    Case(PAD, T(2, 3), (1, 0), "replicate", 1.0, raises=RuntimeError),
    Case(PAD, T(2, 0), (1, 0), "replicate", raises=RuntimeError),
    Case(PAD, T(3), (1, 0), "reflect", raises=NotImplementedError),
    Case(PAD, T(2, 3), (1, 0), "mirror", raises=NotImplementedError),
    # Cropping all that there is leaves only padding.
    *(Case(PAD, T(2, 4), widths, "replicate", terms=6) for widths in [(-5, 6), (6, -5), (-4, 2)]),
    on_complex("torch.nn.functional.pad(a, (2, 1), 'reflect')"),
]
