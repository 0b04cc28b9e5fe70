"""Sampling at the points of a grid, and affine grids."""

import itertools
from math import inf, nan

from oracle import Case, T

SAMPLE, AFFINE = "nn.functional.grid_sample", "nn.functional.affine_grid"
IMAGES, POINTS = T(2, 3, 4, 5), T(2, 3, 7, 2)
VOLUMES, POINTS_3D = T(2, 2, 3, 4, 5), T(2, 2, 3, 3, 3)
PADDINGS = ("zeros", "border", "reflection")
MODES = list(itertools.product(("bilinear", "nearest", "bicubic"), PADDINGS, (False, True)))
FAR_AWAY = T(values=[[[[nan, 0], [inf, 0], [0, -inf], [1e20, 0.3]]]], grad=False)

CASES = [
    *(Case(SAMPLE, IMAGES, POINTS, *modes, order=2, terms=256) for modes in MODES),
    *(Case(SAMPLE, VOLUMES, POINTS_3D, *modes, order=2, terms=64) for modes in MODES[:12]),
    *(Case(SAMPLE, T(1, 2, 1, 1), T(1, 2, 3, 2), *modes, terms=16) for modes in MODES[:6]),
    *(
        Case(SAMPLE, T(1, 2, 4, 4), FAR_AWAY, mode, padding, False, order=0)
        for mode in ("bilinear", "nearest")
        for padding in PADDINGS[:2]
    ),
    # Several blocks of points, on several threads.
    Case(SAMPLE, T(3, 5, 6, 6), T(3, 33, 41, 2, low=-1, high=1), align_corners=False, terms=900),
    # So few points that the input is read where it lies.
    Case(
        SAMPLE,
        T(2, 3, 9, 8, layout="channels_last"),
        T(2, 1, 5, 2, low=-1, high=1),
        *MODES[0],
        terms=64,
    ),
    Case(SAMPLE, T(2, 0, 4, 5), POINTS, align_corners=False),
    Case(SAMPLE, IMAGES, T(2, 0, 3, 2), align_corners=False),
    Case(SAMPLE, IMAGES, POINTS, "best", raises=ValueError),
    *(
        Case("grid_sampler", images, points, mode, 0, False, raises=RuntimeError)
        for images, points, mode in [
            (IMAGES, T(2, 3, 7, 3), 0),
            (IMAGES, T(1, 3, 7, 2), 0),
            (IMAGES, POINTS_3D, 0),
            (IMAGES, T(2, 3, 7, 2, dtype="float16"), 0),
            (T(2, 3, 0, 5), POINTS, 0),
            (VOLUMES, POINTS_3D, 2),
        ]
    ),
    *(
        Case(AFFINE, theta, size, align_corners, order=2, terms=60)
        for theta, size in [(T(2, 2, 3), (2, 3, 4, 5)), (T(2, 3, 4), (2, 1, 3, 4, 5))]
        for align_corners in (False, True)
    ),
    Case(AFFINE, T(1, 2, 3), (1, 1, 1, 4), False, terms=4),
    Case(AFFINE, T(2, 3, 4), (2, 3, 4, 5), False, raises=ValueError),
    Case(AFFINE, T(2, 2, 3), (2, 3, 4, 0), False, raises=ValueError),
    Case(AFFINE, T(2, 2, 3), (1, 3, 4, 5), False, raises=RuntimeError),
]
