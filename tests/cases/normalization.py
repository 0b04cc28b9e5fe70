"""Layer, RMS, batch, group and instance norm."""

import math

from cases.complex import on_complex
from oracle import FLOATS, HALVES, Case, T

LAYER, RMS, BATCH, GROUP, INSTANCE = (
    f"nn.functional.{kind}_norm" for kind in ("layer", "rms", "batch", "group", "instance")
)


def gapless(*shapes):
    """For an op of PyTorch's that takes its arguments to be contiguous."""
    return [T(*shape, layout="contiguous") for shape in shapes]


def running(channels, dtype=None):
    return T(channels, dtype=dtype, grad=False), T(channels, dtype=dtype, low=0.5, grad=False)


def batch_norm(*shape, training=True, layout=None, order=1, parameters=None, **options):
    channels = shape[1]
    return Case(
        BATCH, T(*shape, layout=layout), *running(channels, parameters),
        T(channels, dtype=parameters), T(channels, dtype=parameters), training, 0.3,
        name=f"batch_norm-{layout}", terms=math.prod(shape) // channels, order=order, **options,
    )  # fmt: skip


def group_norm(groups, *shape, layout=None, **options):
    channels = shape[1]
    return Case(
        GROUP, T(*shape, layout=layout), groups, T(channels), T(channels),
        name=f"group_norm-{layout}", terms=math.prod(shape) // groups, **options,
    )  # fmt: skip


def train_twice_and_evaluate(torch, x, mean, var, weight):
    """Each backward must use the statistics of its own forward."""
    norm = torch.nn.functional.batch_norm
    first = norm(x, mean, var, weight, training=True)
    return first, norm(x * 2, mean, var, weight, training=True), norm(x, mean, var, weight)


SINGLE = {"dtype": "float32"}

CASES = [
    Case(LAYER, T(3, 5, 37), (37,), T(37), T(37), dtypes=FLOATS, terms=37, order=2),
    Case(LAYER, T(2, 3, 7), (3, 7), eps=0.1, terms=21, order=2),
    Case(LAYER, T(6), (6,), T(6), T(6), terms=6, order=2),
    Case(LAYER, T(2, 6), (6,), None, T(6), terms=6),
    Case(LAYER, T(300, 131), (131,), T(131), terms=300),
    Case(LAYER, T(3, 5000, grad=False), (5000,), T(5000), T(5000), terms=5000),
    Case(LAYER, T(4, 1), (1,), T(1), T(1), eps=1.0),
    Case(LAYER, T(9, 40), (40,), T(40, **SINGLE), T(40, **SINGLE), dtypes=HALVES, terms=40),
    Case(LAYER, T(0, 4), (4,), T(4), T(4)),
    Case(LAYER, T(2, 0), (0,), order=0),
    Case(LAYER, T(values=[[1, math.nan, 2], [1, math.inf, 2], [1, 2, 4]]), (3,), order=0),
    Case("native_layer_norm", T(2, 3, 7), (3, 7), T(3, 7), None, 1e-5, dtypes=FLOATS, terms=21),
    Case(LAYER, T(2, 4), (3,), raises=RuntimeError),
    Case(LAYER, T(2, 4), (), raises=RuntimeError),
    Case(LAYER, T(2, 4), (4,), T(3), raises=RuntimeError),
    Case(LAYER, T(2, 4), (4,), None, T(1, 4), raises=RuntimeError),
    Case(LAYER, T(2, 4, **SINGLE), (4,), T(4, dtype="float64"), raises=RuntimeError),
    Case(LAYER, T(2, 4), (4,), dtypes="int64", raises=NotImplementedError),
    # On a CPU, PyTorch's RMS norm is a chain of nodes. Ours is one.
    Case(RMS, T(3, 5, 37), (37,), T(37), dtypes=FLOATS, terms=37, order=2, node=False),
    Case(RMS, T(2, 3, 7), (3, 7), eps=0.1, terms=21, order=2, node=False),
    Case(RMS, T(4, 9, low=-1e-3, high=1e-3), (9,), dtypes=FLOATS, order=0),
    Case(RMS, T(2, 3, 4, 5, layout="channels_last"), (5,), terms=5, node=False),
    Case(RMS, T(0, 4), (4,), T(4), node=False),
    Case(RMS, T(2, 4), (3,), raises=RuntimeError),
    Case(RMS, T(4), (2, 4), raises=ValueError),
    *(
        batch_norm(*shape, training=training, order=2)
        for shape in [(9, 5), (5, 3, 7), (3, 2, 5, 5), (2, 3, 2, 3, 4)]
        for training in (True, False)
    ),
    # Planes short and long, in several strips and several blocks of rows.
    batch_norm(70, 1100, 1, 1),
    batch_norm(37, 300, 2, 2),
    batch_norm(33, 70, 4, 4),
    batch_norm(5, 90, 7, 7),
    batch_norm(40, 3, 31, 33),
    batch_norm(1, 2, 90, 70),
    batch_norm(3, 19, 5, 4, layout="channels_last", order=2),
    batch_norm(3, 19, 5, 4, layout="channels_last", training=False),
    batch_norm(9, 3, 17, 19, layout="channels_last"),
    batch_norm(2, 17, 2, 3, 4, layout="channels_last"),
    batch_norm(5, 3, 7, dtypes=HALVES),
    batch_norm(5, 3, 7, dtypes=HALVES, parameters="float32"),
    Case(BATCH, T(6, 3, 5), None, None, training=True, terms=30, order=2),
    Case(BATCH, T(6, 3, 5, grad=False), *running(3), T(3), T(3), training=True, terms=30),
    # With a contiguous input, PyTorch's backward ignores the weight's stride.
    Case(train_twice_and_evaluate, T(9, 4), *running(4), T(4, layout="contiguous"), terms=9),
    # PyTorch skips the op for an empty batch, and records other nodes.
    Case(BATCH, T(0, 3, 2), *running(3), T(3), T(3), training=True, node=False),
    *(
        Case("native_batch_norm", T(6, 3, 5), T(3), None, *running(3), mode, 0.1, 1e-5, terms=30)
        for mode in (True, False)
    ),
    Case(BATCH, T(1, 3), *running(3), training=True, raises=ValueError),
    Case(BATCH, T(2, 3), *running(3), training=True, eps=0, raises=ValueError),
    Case(BATCH, T(2, 3), T(3), None, training=True, raises=ValueError),
    Case(BATCH, T(2, 3), None, None, raises=RuntimeError),
    Case(BATCH, T(2, 3), *running(4), training=True, raises=RuntimeError),
    Case(BATCH, T(2, 3), *running(3), T(2), training=True, raises=RuntimeError),
    Case(BATCH, T(3), *running(3), raises=RuntimeError),
    Case(BATCH, T(2, 3, **SINGLE), *running(3, "float64"), raises=RuntimeError),
    group_norm(2, 3, 6, 7, dtypes=FLOATS, order=2),
    group_norm(2, 5, 14, order=2),
    group_norm(1, 2, 5, 3, 2, 4),
    group_norm(8, 2, 40, 23, 29),
    group_norm(3, 2, 18, 5, 4, layout="channels_last", order=2),
    group_norm(2, 1, 1200, 7, 6, layout="channels_last"),
    Case(GROUP, T(2, 4, 9), 4, eps=0.1, terms=9, order=2),
    Case(GROUP, T(0, 4, 2), 2, order=0),
    Case(GROUP, T(2, 4), 3, raises=RuntimeError),
    Case(GROUP, T(2, 4), -1, raises=RuntimeError),
    Case(GROUP, T(4), 2, raises=RuntimeError),
    Case(GROUP, T(1, 2), 2, raises=ValueError),
    Case(GROUP, T(2, 4), 2, T(2), raises=RuntimeError),
    Case(INSTANCE, T(2, 3, 11), dtypes=FLOATS, terms=11, order=2),
    Case(INSTANCE, T(3, 4, 5, 6), *running(4), T(4), T(4), momentum=0.3, terms=90, order=2),
    Case(INSTANCE, T(3, 4, 5, 6), *running(4), T(4), T(4), use_input_stats=False, terms=90),
    Case(INSTANCE, T(2, 3, 4, 5, layout="channels_last"), weight=T(3), terms=40),
    Case(INSTANCE, T(2, 3, 1), raises=ValueError),
    Case(INSTANCE, T(2, 3, 4), use_input_stats=False, raises=RuntimeError),
    Case(INSTANCE, T(2, 3, 4), weight=T(2), raises=RuntimeError),
    *(Case("nn.functional.local_response_norm", T(2, 7, 3, 4), size, 0.5) for size in (1, 4, 5, 9)),
    Case("nn.functional.local_response_norm", T(2, 7), 2, raises=ValueError),
    # Here the statistics get their gradients from plain ops, with those ops' nodes.
    *(
        Case(
            "native_group_norm",
            *gapless((2, 4, 3), (c,), (c,)),
            2,
            c,
            12 // c,
            2,
            0.1,
            node=False,
            terms=6,
        )
        for c in (4, 2)
    ),
    Case("native_group_norm", T(2, 4, 3), None, None, 2, 4, 4, 2, 0.1, raises=RuntimeError),
    Case("batch_norm_update_stats", T(3, 4, 5, grad=False), *running(4), 0.3, terms=15),
    Case("batch_norm", T(0), None, None, None, None, True, 0.1, 0.1, False, node=False),
    on_complex("torch.nn.functional.rms_norm(a, (3, 4), b, 0.5)"),
]
