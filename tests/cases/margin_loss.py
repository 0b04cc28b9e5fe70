"""Losses that ask for a margin."""

from oracle import FLOATS, Case, T

REDUCTIONS = ("mean", "sum", "none")
SIGNS = T(values=[1, -1, -1, 1, 0], dtype="int64")
LISTS = T(values=[[3, 0, -1, 1], [1, 1, 2, -1], [-1, 0, 0, 0], [0, 1, 2, 3]], dtype="int64")


def loss(name, *args, **kwargs):
    return Case(f"nn.functional.{name}", *args, **kwargs)


def composite(name, *args, **kwargs):
    # One node in PyTorch, and a composite here.
    return loss(name, *args, node=False, **kwargs)


def classes(*shape, low=0, high=4):
    return T(*shape, dtype="int64", low=low, high=high)


def weights(*shape):
    return T(*shape, low=0.5, high=2, grad=False)


def manhattan(a, b):
    return (a - b).abs().sum(-1)


TRIPLET = (T(5, 7), T(5, 7), T(1, 7))

CASES = [
    *(
        case
        for each in REDUCTIONS
        for options in [{"reduction": each, "order": 2}]
        for case in [
            loss("margin_ranking_loss", T(5), T(1), SIGNS, 0.3, **options),
            loss("hinge_embedding_loss", T(3, 5), SIGNS, 0.5, **options),
            loss("cosine_embedding_loss", T(5, 7), T(5, 7), SIGNS, -0.2, **options),
            loss("triplet_margin_loss", *TRIPLET, 0.5, 3, swap=True, **options),
            loss("triplet_margin_with_distance_loss", *TRIPLET, swap=True, **options),
            loss("multilabel_soft_margin_loss", T(3, 4), classes(3, 4, high=2), T(4), **options),
            # PyTorch's kernel makes a contiguous result whatever it is given.
            composite("soft_margin_loss", T(3, 5), SIGNS, strides=False, **options),
            composite("multi_margin_loss", T(5, 4), classes(5), 2, 0.5, weights(4), reduction=each),
            composite("multilabel_margin_loss", T(4, 4), LISTS, reduction=each),
        ]
    ),
    loss("margin_ranking_loss", T(5), T(5), SIGNS, dtypes=(*FLOATS, "int64"), reduce=False),
    loss("margin_ranking_loss", T(5, 1), T(5, 1), SIGNS, raises=RuntimeError),
    loss("hinge_embedding_loss", T(5), SIGNS, dtypes=FLOATS, size_average=False),
    loss("cosine_embedding_loss", T(7), T(7), T(values=1, dtype="int64"), reduction="none"),
    loss("cosine_embedding_loss", T(values=[[0, 0]]), T(1, 2), classes(1, low=1, high=2)),
    loss("cosine_embedding_loss", T(5), T(5), SIGNS, raises=RuntimeError),
    loss("triplet_margin_loss", T(7), T(7), T(7)),
    loss("triplet_margin_loss", *TRIPLET, margin=0, raises=ValueError),
    loss("triplet_margin_loss", T(7), T(5, 7), T(5, 7), raises=RuntimeError),
    loss("triplet_margin_with_distance_loss", *TRIPLET, distance_function=manhattan),
    loss("triplet_margin_with_distance_loss", *TRIPLET, reduction="all", raises=ValueError),
    composite("soft_margin_loss", T(5), SIGNS, dtypes=FLOATS),
    loss("soft_margin_loss", T(3, 4), SIGNS, raises=RuntimeError),
    composite("multi_margin_loss", T(4), classes(), reduction="none"),
    composite("multi_margin_loss", T(0, 4), classes(0), reduction="none"),
    loss("multi_margin_loss", T(5, 4), classes(5, low=4, high=5), raises=RuntimeError),
    loss("multi_margin_loss", T(5, 4), classes(5, low=-1, high=0), raises=RuntimeError),
    loss("multi_margin_loss", T(5, 4), classes(4), raises=RuntimeError),
    loss("multi_margin_loss", T(5, 4), classes(5), p=3, raises=ValueError),
    composite("multilabel_margin_loss", T(4), classes(4, low=-1), reduction="none"),
    composite("multilabel_margin_loss", T(90, 70), classes(90, 70, low=-1, high=9), terms=70),
    loss("multilabel_margin_loss", T(2, 4), classes(2, 4, low=4, high=5), raises=RuntimeError),
    loss("multilabel_margin_loss", T(2, 4), classes(4), raises=RuntimeError),
]
