"""Resizing in every mode."""

from oracle import FLOATS, Case, T

RESIZE = "nn.functional.interpolate"
IMAGE = T(2, 3, 9, 11)
BLENDS = [("bilinear", False), ("bicubic", False)]
BLENDS += [(mode, True) for mode in ("bilinear", "bicubic", "lanczos")]
SEQUENCE, VOLUME = T(2, 3, 7), T(2, 2, 4, 5, 6)
RANKS = {"linear": SEQUENCE, "bilinear": IMAGE, "trilinear": VOLUME}
# Growing, shrinking, one of each, one axis unchanged, and down to a single pixel.
SIZES = [(20, 37), (4, 5), (3, 30), (25, 4), (9, 17), (14, 11), (9, 11), (1, 1)]


def squared(torch, x, **options):
    return torch.nn.functional.interpolate(x, **options) ** 2


def pixels(*shape, layout=None):
    return T(*shape, dtype="uint8", low=0, high=256, layout=layout)


CASES = [
    *(
        Case(RESIZE, IMAGE, size, mode=mode, antialias=antialias, terms=64)
        for mode, antialias in [*BLENDS, ("nearest", False), ("nearest-exact", False)]
        for size in SIZES
    ),
    *(
        Case(RESIZE, x, scale_factor=factor, mode=each, recompute_scale_factor=again, terms=27)
        for mode, x in RANKS.items()
        for each in (mode, "nearest", "nearest-exact", "area")
        for factor, again in [(2, None), (1.7, None), (0.6, None), (1.7, True)]
    ),
    *(
        Case(RESIZE, x, size, mode=mode, align_corners=True, terms=27, dtypes=FLOATS)
        for mode, x in [*RANKS.items(), ("bicubic", IMAGE)]
        for size in (1, 3, 13)
    ),
    Case(RESIZE, IMAGE, (4, 20), mode="bicubic", align_corners=True, antialias=True, terms=27),
    # Pixels narrower than a vector, and wider.
    *(
        Case(RESIZE, T(2, channels, *shape, layout="channels_last"), size, mode=each, terms=27)
        for channels in (3, 9, 67)
        for mode, shape in [("bilinear", (6, 7)), ("trilinear", (4, 6, 7))]
        for each in (mode, "nearest")
        for size in (3, 10)
    ),
    # Rows in several pieces, on several threads.
    Case(RESIZE, T(1, 2, 40, 500), (90, 1000), mode="bilinear", terms=16),
    Case(RESIZE, T(1, 1, 3000), scale_factor=0.25, mode="linear"),
    Case(RESIZE, T(1, 2, 3000), scale_factor=2, mode="linear", terms=4),
    Case(RESIZE, T(1, 2, 1, 1), 9, mode="bicubic", terms=81),
    Case(RESIZE, T(0, 2, 3, 3), 5, mode="bilinear"),
    # Scales that round to the same size, or to twice the size.
    *(
        Case(RESIZE, T(1, 2, 4, 3), scale_factor=(1.2, 2.3), mode=mode, terms=16)
        for mode in ("nearest", "bilinear", "bicubic")
    ),
    Case(RESIZE, T(1, 1, 84, 25), scale_factor=(2.01, 1.2), order=0),
    Case(RESIZE, T(1, 1, 689), 1352, order=0),  # float32 and float64 pick different elements
    Case(RESIZE, IMAGE, 13, dtypes=("float16", "bfloat16", "uint8"), terms=4),
    *(
        Case(RESIZE, pixels(2, 3, 70, 150, layout=layout), size, mode=mode, antialias=antialias,
             dtypes="uint8")
        for mode, antialias in BLENDS
        for layout in ("contiguous", "channels_last")
        for size in [(6, 11), (33, 64), (70, 201), (100, 150)]
    ),
    *(Case(squared, x, size=5, mode=mode, order=2, terms=27) for mode, x in RANKS.items()),
    *(
        Case(RESIZE, IMAGE, raises=ValueError, **options)
        for options in [
            {},
            {"size": 2, "scale_factor": 2},
            {"size": (2,)},
            {"size": 2, "align_corners": False},
            {"size": 2, "antialias": True},
            {"size": 2, "mode": "lanczos"},
            {"size": 2, "recompute_scale_factor": True},
        ]
    ),
    *(Case(RESIZE, IMAGE, 2, mode=mode, raises=NotImplementedError) for mode in ("linear", "best")),
    Case(RESIZE, IMAGE, 2, dtypes="int64", raises=NotImplementedError),
    Case(RESIZE, IMAGE, (2.0, 2.0), raises=TypeError),
    Case(RESIZE, IMAGE, 0, raises=RuntimeError),
    Case(RESIZE, IMAGE, scale_factor=float("nan"), raises=RuntimeError),
    Case(RESIZE, T(2, 0, 3, 3), 2, raises=RuntimeError),
]  # fmt: skip
