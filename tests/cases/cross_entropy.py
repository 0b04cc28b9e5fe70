"""Losses over classes."""

from oracle import FLOATS, Case, T

REDUCTIONS = ("mean", "sum", "none")
SHAPES = [(5,), (7, 5), (0, 5), (3, 5, 4), (2, 5, 3, 4)]


def classes(*shape, low=0, high=5, dtype="int64"):
    return T(*shape, dtype=dtype, low=low, high=high)


def scores(*shape):
    # PyTorch's own gradient of nll_loss fails for images whose dimensions are reversed.
    return T(*shape, layout="gaps" if len(shape) == 4 else None)


def weighted(name, shape, target, **options):
    weight = T(5, low=0.5, high=2, grad=False)
    # PyTorch passes three dimensions through a view of four, whose node ends an unreduced loss.
    node = len(shape) != 3 or options["reduction"] != "none"
    # Against probabilities the mean ends in a division, which here has one node name and not two.
    node = node and (target.dtype == "int64" or options["reduction"] != "mean")
    return Case(
        f"nn.functional.{name}", scores(*shape), target, weight, order=2, node=node, **options
    )


def classes_for(shape):
    return classes(*shape[:1], *shape[2:]) if len(shape) > 1 else classes()


CASES = [
    *(
        case
        for name in ("cross_entropy", "nll_loss")
        for full in [f"nn.functional.{name}"]
        for case in [
            Case(full, T(7, 5), classes(7), dtypes=FLOATS),
            Case(full, scores(2, 5, 3, 4), classes(2, 3, 4)),
            Case(full, T(3, 5, 3001), classes(3, 3001), ignore_index=1, reduction="sum"),
            Case(full, T(40, 1100), classes(40, high=1100)),
            Case(full, T(7, 5), classes(7, dtype="uint8"), reduction="none"),
            Case(full, T(7, 5), classes(7, low=-100, high=-99)),
            Case(full, T(7, 5), classes(7), size_average=False),
            *(
                weighted(name, shape, classes_for(shape), reduction=reduction, ignore_index=1)
                for shape in SHAPES
                for reduction in REDUCTIONS
            ),
            Case(full, T(3, 5), classes(3, low=5, high=6), raises=IndexError),
            Case(full, T(3, 5), classes(3, low=-1, high=0), raises=IndexError),
            Case(full, T(3, 5), classes(4), raises=ValueError),
            Case(full, T(3, 5), classes(4, 1), raises=ValueError),
            Case(full, T(3, 5), classes(3, 1), raises=RuntimeError),
            Case(full, T(3, 5), classes(3, dtype="int32"), raises=RuntimeError),
            Case(full, T(3, 5, 2), classes(3, 3), raises=RuntimeError),
            Case(full, T(3, 5), classes(3), T(4), raises=RuntimeError),
            Case(full, T(3, 5), classes(3), reduction="average", raises=ValueError),
        ]
    ),
    *(
        weighted("cross_entropy", shape, target, reduction=each, label_smoothing=0.2, **options)
        for shape in SHAPES
        if 0 not in shape
        for each in REDUCTIONS
        for target, options in [
            (classes_for(shape), {"ignore_index": 1}),
            (T(*shape, low=0, high=1), {}),
        ]
    ),
    Case("nn.functional.cross_entropy", T(7, 5), classes(7), label_smoothing=0.1),
    Case("nn.functional.cross_entropy", T(7, 5), T(7, 5, low=0, high=1), reduction="sum"),
    Case("nn.functional.cross_entropy", T(7, 5, low=-900, high=900), classes(7)),
    Case("nn.functional.cross_entropy", T(7, 5), classes(7, 5), raises=RuntimeError),
    Case("nn.functional.cross_entropy", T(7, 5), T(7, 5), ignore_index=1, raises=RuntimeError),
    Case(
        "nn.functional.cross_entropy", T(2, 5), classes(2), label_smoothing=2, raises=RuntimeError
    ),
]
