"""Max, average, adaptive and power pooling, and unpooling."""

import math

from oracle import FLOATS, NUMBERS, Case, T

NAN, INF = math.nan, math.inf


def pool(name, /, *args, **options):
    return Case(f"nn.functional.{name}", *args, **options)


def in_both_formats(name, shape, *args, **options):
    return [
        pool(name, T(*shape), *args, **options),
        pool(name, T(*shape, layout="channels_last"), *args, name=f"{name}-last", **options),
    ]


def averages_into(torch, x, out):
    return torch.nn.functional.avg_pool2d(x, 2, out=out)


def unpool(torch, x, spatial, *window, **options):
    functional = torch.nn.functional
    pooled = getattr(functional, f"max_pool{spatial}d")(x, *window, return_indices=True)
    return getattr(functional, f"max_unpool{spatial}d")(*pooled, *window, **options)


ODD = (2, 19, 9, 11)
# Several bands of rows, and several vectors of planes.
LARGE = (2, 17, 61, 67)
VOLUME = (2, 9, 5, 6, 7)
SPECIAL = T(
    values=[[[NAN, 1, -INF, -INF, 2, 2], [NAN, 0, -INF, -INF, 2, 2], [1, NAN, 3, INF, 0, 0]] * 2]
)


def cases():
    for indices in (False, True):
        maxima = {"return_indices": indices, "order": 2}
        yield from in_both_formats("max_pool2d", ODD, 2, dtypes=NUMBERS, **maxima)
        yield from in_both_formats("max_pool2d", ODD, 3, 2, 1, **maxima)
        yield from in_both_formats(
            "max_pool2d", ODD, (3, 2), (1, 3), (1, 0), (2, 3), True, **maxima
        )
        yield from in_both_formats(
            "max_pool3d", VOLUME, (2, 3, 2), (1, 2, 3), 1, (2, 1, 1), True, **maxima
        )
        yield pool("max_pool1d", T(2, 3, 21), 3, 2, 1, 2, True, **maxima)
        yield pool("max_pool2d", SPECIAL, 2, **maxima)
        yield pool("max_pool2d", SPECIAL, 3, 1, 1, **maxima)
        yield from in_both_formats("adaptive_max_pool2d", ODD, (4, 13), dtypes=FLOATS, **maxima)
        yield from in_both_formats("adaptive_max_pool3d", VOLUME, (2, None, 3), **maxima)
        yield pool("adaptive_max_pool1d", T(3, 21), 4, **maxima)
    for window in [(2,), (3, 2, 1), (2, 3), (5, 1, 2)]:
        yield from in_both_formats("max_pool2d", LARGE, *window, dtypes="float32")
        yield from in_both_formats("avg_pool2d", LARGE, *window, dtypes="float32", terms=25)
    for ceil_mode in (False, True):
        for with_padding in (False, True):
            yield from in_both_formats(
                "avg_pool2d", ODD, (4, 3), 3, 1, ceil_mode, with_padding, order=2
            )
            yield pool("avg_pool1d", T(3, 20), 4, 3, 2, ceil_mode, with_padding)
            yield pool("avg_pool3d", T(*VOLUME), 3, 2, 1, ceil_mode, with_padding, order=2)
        yield pool("max_pool2d", T(3, 5, 5), 2, 2, 1, ceil_mode=ceil_mode)
        yield pool("max_pool2d", T(3, 7, 37), 2, ceil_mode=ceil_mode)


CASES = [
    *cases(),
    pool("max_pool2d", T(*LARGE), 3, 2, 1, 4),
    pool("max_pool2d", T(*LARGE, grad=False), 2),
    pool("max_pool2d", T(3, 40, 4, 4), (2,), ()),
    pool("max_pool2d", T(0, 3, 4, 4), 2),
    pool("max_pool2d", T(2, 1, 1), 2, padding=1, dilation=2, dtypes=NUMBERS, order=0),
    pool("max_pool3d", T(3, 4, 5, 6), 2),
    pool("max_pool1d", T(2, 3, 5000), 4, 3, return_indices=True),
    Case("max_pool1d", T(2, 3, 21, grad=False), 2),
    pool("max_pool1d", T(2, 3, 2), 3, raises=RuntimeError),
    pool("max_pool1d", T(8), 2, raises=RuntimeError),
    pool("max_pool2d", T(4, 4), 2, raises=RuntimeError),
    pool("max_pool2d", T(0, 4, 4), 2, raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), 0, raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), 2, 0, raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), (2, 2, 2), raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), 2, padding=2, raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), 2, padding=-1, raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), 2, dilation=0, raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), 2**62, raises=RuntimeError),
    pool("max_pool2d", T(1, 4, 4), 2, dtypes="bool", raises=NotImplementedError),
    *in_both_formats("avg_pool2d", ODD, 2, dtypes=(*FLOATS, "int64")),
    *in_both_formats("avg_pool2d", ODD, 3, 2, 1, divisor_override=-5, order=2),
    *in_both_formats("avg_pool2d", (2, 3, 40, 30), (40, 30), terms=4),
    *in_both_formats("avg_pool3d", VOLUME, (2, 3, 2), divisor_override=7),
    pool("avg_pool1d", T(2, 3, 5000), 5, 2, 1),
    pool("avg_pool2d", T(0, 3, 4, 4), 2),
    pool("avg_pool2d", T(1, 4, 4), 2, divisor_override=0, raises=RuntimeError),
    pool("avg_pool2d", T(1, 4, 4), 5, raises=RuntimeError),
    pool("avg_pool2d", T(1, 4, 4), 2, dtypes="int32", raises=NotImplementedError),
    *in_both_formats("adaptive_avg_pool2d", ODD, (4, 13), dtypes=FLOATS, order=2, terms=4),
    *in_both_formats("adaptive_avg_pool2d", LARGE, (7, None)),
    *in_both_formats("adaptive_avg_pool3d", VOLUME, (2, 7, 3), order=2),
    pool("adaptive_avg_pool2d", T(*ODD), 1),
    pool("adaptive_avg_pool3d", T(*VOLUME), 1),
    # PyTorch gives the mean its channels-last strides in place, so its node is AsStridedBackward1.
    # Ours is a view of the mean, with AsStridedBackward0.
    pool("adaptive_avg_pool2d", T(*ODD, layout="channels_last"), 1, name="global2d", node=False),
    pool("adaptive_avg_pool3d", T(*VOLUME, layout="channels_last"), 1, name="global3d", node=False),
    pool("adaptive_avg_pool1d", T(2, 3, 21), 4),
    pool("adaptive_avg_pool1d", T(3, 21), 1),
    pool("adaptive_avg_pool2d", T(2, 3, 4, 4), 0, order=0),
    pool("adaptive_avg_pool2d", T(2, 0, 4, 4), 2, order=0),
    pool("adaptive_avg_pool2d", T(2, 3, 4, 4), -1, raises=RuntimeError),
    pool("adaptive_avg_pool2d", T(2, 3, 4, 4), (2,), raises=RuntimeError),
    pool("adaptive_avg_pool2d", T(2, 3, 0, 4), 2, raises=RuntimeError),
    pool("adaptive_avg_pool2d", T(4, 4), (2, 2), raises=ValueError),
    pool("adaptive_max_pool2d", T(2, 3, 40, 30), 1),
    pool("adaptive_max_pool2d", T(2, 0, 4, 4), 2, raises=RuntimeError),
    pool("lp_pool1d", T(2, 3, 9), 2, 3, 2),
    pool("lp_pool1d", T(values=[[0.0, 0, 1, 2]]), 2, 2),
    pool("lp_pool2d", T(2, 3, 7, 8, low=0.1), 1.5, (2, 3), ceil_mode=True),
    pool("lp_pool3d", T(3, 4, 4, 4), 2, 2),
    *(pool("lp_pool2d", T(3, 4, 6), power, 2, order=0) for power in (INF, -INF)),
    # Without a gradient, long sequences are pooled where they lie.
    *(
        pool("max_pool1d", T(2, 3, length), *window, order=0)
        for length in (99, 1100)
        for window in [(2,), (3, 1, 1), (5, 2, 2, 3), (4, 5, 1, 1, True)]
    ),
    pool("max_pool1d", T(values=[[float("nan"), 1, 2, -INF, -INF, -INF, 3] * 9]), 3, 2, 1, order=0),
    Case(averages_into, T(2, 4, 6), T(2, 2, 3), order=0),
    # Unpooling is a scatter here, and has that op's nodes.
    Case(unpool, T(2, 3, 9), 1, 2, output_size=(9,), node=False),
    Case(unpool, T(2, 3, 6, 8), 2, 2, node=False),
    Case(unpool, T(2, 3, 6, 8, layout="channels_last"), 2, 2, 2, 1, node=False),
    Case(unpool, T(3, 4, 4, 6), 3, 2, node=False),
    Case(unpool, T(2, 3, 9), 1, 2, output_size=(12,), raises=ValueError),
]
