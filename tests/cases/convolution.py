"""Convolutions. The sizes are odd, and chosen to reach each path of cpu/convolution/paths.cpp."""

import math

from cases.complex import on_complex
from oracle import FLOATS, INTEGERS, Case, T

NAN, INF = math.nan, math.inf


def conv(input, weight, *, layout=None, bias=True, transposed=False, **options):
    """A case for the convolution that fits the weight's dimensions."""
    axes = len(weight) - 2
    channels = weight[1] * options.get("groups", 1) if transposed else weight[0]
    kernel = math.prod(weight[2:])
    pixels = math.prod(input) // max(input[-axes - 1], 1)
    # The operands are up to 2 in size, so their products weigh as four terms each.
    terms = 4 * max(max(weight[:2]) * kernel, pixels)
    name = f"conv_transpose{axes}d" if transposed else f"conv{axes}d"
    tensors = T(*input, layout=layout), T(*weight), T(channels) if bias else None
    # PyTorch's layout for volumes, and for signals with transposed weights, varies by back end.
    options.setdefault("strides", axes == 2)
    return Case(name, *tensors, terms=terms, **options)


def bad(input, weight, bias=None, *, name="conv2d", **options):
    tensors = (each if isinstance(each, T | None) else T(*each) for each in (input, weight, bias))
    return Case(name, *tensors, dtypes="float32", raises=RuntimeError, **options)


def with_one_element(torch, input, weight, value):
    input = input.clone()
    input.select(0, 1).select(0, 2).select(0, 5).select(0, 6).fill_(value)
    return torch.conv2d(input, weight, padding=1)


def signal_strides(torch, input, weight):
    return torch.conv1d(input.transpose(1, 2), weight)


FORMS = [
    conv((2, 3, 9), (4, 3, 3), order=2, dtypes=FLOATS),
    conv((3, 9), (4, 3, 3), stride=2, padding=1, bias=False),
    conv((2, 3, 7, 6), (5, 3, 3, 2), order=2, dtypes=FLOATS),
    conv((3, 7, 6), (5, 3, 3, 2), stride=(2,), padding=(0, 1)),
    conv(
        (2, 4, 9, 8),
        (6, 2, 3, 2),
        stride=(2, 3),
        padding=(1, 2),
        dilation=(2, 1),
        groups=2,
        order=2,
    ),
    conv((2, 3, 5, 6, 7), (4, 3, 2, 3, 3), stride=(1, 2, 1), padding=(1, 0, 2), order=2),
    conv((4, 5, 4, 3), (6, 2, 3, 1, 2), dilation=(2, 1, 1), groups=2),
    conv((2, 3, 9), (4, 3, 4), padding="same"),
    conv((2, 3, 7, 6), (5, 3, 3, 3), padding="same", dilation=2),
    conv((3, 7, 6), (5, 3, 2, 3), padding="same"),
    conv((2, 3, 7, 6), (5, 3, 3, 3), padding="valid", stride=2),
    conv((2, 3, 4, 5, 4), (2, 3, 3, 1, 2), padding="same"),
    conv((2, 3, 9), (3, 4, 3), transposed=True, stride=3, output_padding=2, order=2),
    conv(
        (2, 4, 5, 4),
        (4, 3, 3, 2),
        transposed=True,
        stride=2,
        padding=1,
        output_padding=(1, 0),
        groups=2,
        order=2,
    ),
    conv((2, 3, 5, 4), (3, 2, 3, 3), transposed=True, dilation=2, output_padding=1, dtypes=FLOATS),
    conv((3, 5, 4), (3, 2, 2, 3), transposed=True, stride=(4, 2), dilation=(1, 2), bias=False),
    conv((2, 3, 3, 4, 2), (3, 2, 2, 3, 2), transposed=True, stride=(2, 1, 3), padding=(0, 1, 0)),
    conv((2, 3, 7, 6), (5, 3, 3, 2), stride=2, padding=1, dtypes=INTEGERS),
    conv((2, 4, 9), (6, 2, 3), groups=2, dtypes="int64"),
    conv((2, 3, 4, 3), (3, 2, 3, 2), transposed=True, stride=2, dtypes="int64"),
    conv((2, 3, 7, 6), (5, 3, 3, 2), layout="expanded"),
    Case(signal_strides, T(2, 11, 16), T(5, 16, 3, layout="contiguous"), terms=192),
    Case("conv2d", T(2, 16, 5, 4), T(7, 16, 3, 2, layout="channels_last"), stride=2, terms=384),
    Case("conv2d", T(3, 9, 2, 1), T(7, 9, 3, 3, layout="channels_last"), padding=1, terms=72),
    Case(
        "convolution", T(2, 3, 5, 5), T(4, 3, 3, 3), None, [1], [1], [1], False, [0], 1, terms=200
    ),
    # PyTorch's takes only contiguous operands, and has a node of its own; ours is a composite.
    Case(
        "nn.functional.conv_tbc",
        T(7, 2, 3, layout="contiguous"),
        T(3, 3, 5, layout="contiguous"),
        T(5),
        1,
        terms=60,
        node=False,
    ),
    # The layout of these results varies with PyTorch's back end.
    Case(
        "nn.grad.conv2d_input",
        (2, 3, 7, 6),
        T(4, 3, 3, 2),
        T(2, 4, 4, 4),
        2,
        1,
        terms=128,
        strides=False,
    ),
    Case(
        "nn.grad.conv1d_weight",
        T(2, 4, 9),
        (6, 2, 3),
        T(2, 6, 7),
        groups=2,
        terms=64,
        strides=False,
    ),
]

EMPTY = [
    conv((0, 3, 5, 5), (4, 3, 3, 3)),
    conv((0, 3, 0, 5), (4, 3, 3, 3), padding=2),
    conv((0, 3, 5), (3, 4, 3), transposed=True, stride=2),
    conv((2, 0, 5, 5), (4, 0, 3, 3), order=0),
    conv((2, 3, 1, 1), (4, 3, 1, 1), stride=3, padding=1),  # every tap meets only padding
]

DIRECT = [
    conv((5, 1, 29, 27), (33, 1, 3, 3)),
    conv((1, 3, 67, 45), (70, 3, 7, 7), stride=2, padding=3),
    conv((7, 19, 13, 11), (37, 19, 3, 3), stride=2, padding=1),
    conv((6, 32, 9, 7), (48, 32, 3, 3), stride=2, padding=1, layout="channels_last"),
    conv((5, 21, 9, 7), (17, 21, 1, 1), stride=2),
    conv((3, 131, 2, 2), (150, 131, 3, 3), padding=1),
    conv((7, 128, 1, 1), (131, 128, 3, 3), padding=1),
    conv((5, 70, 2, 2), (133, 70, 3, 3), stride=2, padding=1),
    conv((3, 27, 9, 8), (39, 9, 3, 3), padding=7, dilation=6, groups=3),
    conv((3, 5, 9, 8), (10, 1, 3, 3), groups=5),
    conv((2, 9, 1301), (11, 9, 19), padding=9),
    conv((5, 19, 5, 6), (19, 21, 4, 4), transposed=True, stride=2, padding=1),
]

DEPTHWISE = [
    conv((5, 37, 13, 11), (37, 1, 3, 3), padding=1, groups=37),
    conv((1, 70, 41, 39), (70, 1, 5, 5), stride=2, padding=2, groups=70),
    conv((3, 48, 29, 17), (48, 1, 3, 3), groups=48, layout="channels_last"),
    conv((3, 19, 7, 5), (19, 1, 3, 3), groups=19, layout="channels_last"),
    conv((2, 1, 33, 35), (1, 1, 4, 3)),
    conv((2, 21, 17), (21, 1, 4), transposed=True, stride=2, groups=21),
]

THROUGH_GEMM = [
    conv((3, 19, 13, 11), (37, 19, 1, 1)),
    conv((3, 19, 131), (2, 19, 1), bias=False),
    conv((3, 19, 13, 11), (2, 19, 3, 3), padding=1),
    conv((1, 41, 71, 69), (1, 41, 3, 3), layout="channels_last"),
    conv((3, 1, 21, 19), (13, 1, 3, 19)),
    conv((5, 23, 9, 11), (23, 2, 4, 4), transposed=True, stride=2, padding=1),
]

WINOGRAD = [
    conv((5, 35, 15, 11), (41, 35, 3, 3), padding=1, dtypes="float32"),
    conv((1, 33, 47, 39), (70, 33, 3, 3), padding=(2, 0), dtypes="float32"),
    conv((9, 33, 14, 10), (37, 33, 3, 3), dtypes="float32"),
    conv((8, 32, 10, 10), (48, 32, 3, 3), layout="channels_last", dtypes="float32"),
    conv((9, 35, 8, 12), (35, 39, 3, 3), transposed=True, dtypes="float32"),
    conv((9, 39, 12, 11), (43, 39, 5, 5), dtypes="float32"),
    conv((3, 39, 14, 16), (43, 39, 5, 5), padding=2, dtypes="float32"),
    conv((9, 141, 4, 4), (131, 141, 3, 3), padding=1, dtypes="float32"),
    conv((8, 75, 6, 6), (70, 75, 3, 3), dtypes="float32"),
    conv((1, 259, 43, 39), (257, 259, 3, 3), padding=1, layout="contiguous", dtypes="float32"),
    *(
        Case(
            with_one_element,
            T(3, 32, 12, 12),
            T(32, 32, 3, 3),
            value,
            terms=1728,
            dtypes="float32",
            order=0,
        )
        for value in (NAN, INF)
    ),
]

ERRORS = [
    bad((2, 4, 5, 5), (4, 3, 3, 3)),
    bad((2, 3, 2, 2), (4, 3, 3, 3)),
    bad((5, 5), (4, 3, 3, 3)),
    bad((2, 3, 5, 5), (4, 3, 3)),
    bad((2, 3, 5, 5), (0, 3, 3, 3)),
    bad((2, 3, 5, 5), (4, 3, 0, 3)),
    bad((2, 3, 0, 5), (4, 3, 3, 3), padding=2),
    bad((2, 3, 5, 5), (4, 3, 3, 3), (1,)),
    bad((2, 3, 5, 5), (4, 3, 3, 3), T(4, dtype="float64")),
    bad((2, 3, 5, 5), T(4, 3, 3, 3, dtype="float64")),
    bad((2, 4, 5, 5), (3, 2, 3, 3), groups=2),
    *(
        bad((2, 3, 5, 5), (4, 3, 3, 3), **options)
        for options in (
            {"stride": 0},
            {"stride": (1, 1, 1)},
            {"dilation": 0},
            {"dilation": 2**40},
            {"padding": -1},
            {"padding": "full"},
            {"padding": "same", "stride": 2},
            {"groups": 0},
        )
    ),
    bad((2, 3, 5, 5), (3, 4, 3, 3), name="conv_transpose2d", output_padding=1),
    bad((2, 3, 5, 5), (3, 4, 3, 3), name="conv_transpose2d", padding=4),
    bad((2, 3, 5, 5), (4, 3, 3, 3), name="conv_transpose2d"),
    Case("conv2d", T(1, 1, 3, 3), T(1, 1, 2, 2), dtypes="bool", raises=NotImplementedError),
]

COMPLEX = [
    on_complex("torch.conv1d(a, b, c, padding='same')", (2, 3, 6), (4, 3, 2), (4,)),
    on_complex("torch.conv_transpose2d(a, b, stride=2, groups=2)", (4, 3, 3), (4, 1, 2, 3)),
    on_complex("torch.conv1d(x[None], a)", (1, 1, 2), raises=RuntimeError),
]

CASES = FORMS + EMPTY + DIRECT + DEPTHWISE + THROUGH_GEMM + WINOGRAD + COMPLEX + ERRORS
