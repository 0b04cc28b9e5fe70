"""Losses that compare element by element."""

import math

from oracle import FLOATS, Case, T

REDUCTIONS = ("mean", "sum", "none")


def loss(name, *args, **kwargs):
    return Case(f"nn.functional.{name}", *args, **kwargs)


def chance(*shape):
    return T(*shape, low=0.05, high=0.95)


def weighted(name, input, keywords, reduction):
    weights = dict.fromkeys(keywords, T(7, low=0.5, high=2, grad=False))
    # PyTorch adds 1e-12 to the denominators in the second derivative of binary_cross_entropy.
    order = 2 if name.endswith("logits") else 1
    return loss(name, input, chance(3, 7), reduction=reduction, order=order, **weights)


def terms(op, name, *args):
    """A private op that makes a loss's terms, against PyTorch's unreduced loss."""

    def call(torch, input, target):
        if torch.__name__ == "glasstorch":
            return getattr(torch._C, op)(input, target, *args)
        return getattr(torch.nn.functional, name)(input, target, reduction="none")

    return Case(call, chance(37), chance(37), name=op, order=0)


CASES = [
    terms("_huber", "huber_loss", 1.0, 1.0),
    terms("_probability_loss", "binary_cross_entropy"),
    terms("_logit_loss", "binary_cross_entropy_with_logits", 1),
    *(
        case
        for name in ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss")
        for case in [
            *(loss(name, T(3, 7), T(3, 7), reduction=each, order=2) for each in REDUCTIONS),
            loss(name, T(3, 7), T(3, 7), dtypes=FLOATS),
            loss(name, T(211, 173), T(211, 173)),
            loss(name, T(values=[1, math.inf]), T(2), order=0),
            loss(name, T(values=[1, math.nan]), T(2), order=0),
            loss(name, T(3, 1), T(3)),
            loss(name, T(3, 1), T(3), reduction="none"),
            loss(name, T(0, 3), T(0, 3)),
            loss(name, T(3), T(4), raises=RuntimeError),
            loss(name, T(3), T(3), reduction="average", raises=ValueError),
        ]
    ),
    *(
        loss(name, T(3, 7), T(3, 7), weight=chance(3, 7), reduction=each)
        for name in ("mse_loss", "l1_loss", "huber_loss")
        for each in REDUCTIONS
    ),
    loss("mse_loss", T(3, 7), T(3, 7), reduce=False),
    loss("mse_loss", T(3, 7), T(3, 7), weight=T(7), raises=ValueError),
    *(loss("smooth_l1_loss", T(3, 7), T(3, 7), beta=beta) for beta in (0.0, 0.5, 3.0)),
    loss("smooth_l1_loss", T(3), T(3), beta=-1.0, raises=RuntimeError),
    loss("huber_loss", T(3, 7), T(3, 7), delta=0.5),
    loss("huber_loss", T(3), T(3), delta=0.0, raises=RuntimeError),
    loss("binary_cross_entropy", chance(3, 7), chance(3, 7)),
    *(weighted("binary_cross_entropy", chance(3, 7), ["weight"], each) for each in REDUCTIONS),
    loss("binary_cross_entropy", T(values=[0, 1, 0, 1]), T(values=[1, 0, 0, 1])),
    loss("binary_cross_entropy", T(3, low=2, high=3), chance(3), raises=RuntimeError),
    loss("binary_cross_entropy", chance(3), T(3, low=2, high=3), raises=RuntimeError),
    loss("binary_cross_entropy", chance(3, 1), chance(3), raises=ValueError),
    loss("binary_cross_entropy_with_logits", T(3, 7), chance(3, 7)),
    loss("binary_cross_entropy_with_logits", T(3, 7, low=-200, high=200), chance(3, 7)),
    *(
        weighted("binary_cross_entropy_with_logits", T(3, 7), keywords, each)
        for keywords in (["weight"], ["weight", "pos_weight"])
        for each in REDUCTIONS
    ),
    loss("binary_cross_entropy_with_logits", T(3, 1), chance(3), raises=ValueError),
    loss("binary_cross_entropy_with_logits", T(3), T(3, dtype="int64"), raises=RuntimeError),
    *(
        loss("kl_div", T(3, 7), chance(3, 7), reduction=each, log_target=log_target)
        for each in (*REDUCTIONS, "batchmean")
        for log_target in (False, True)
    ),
    loss("kl_div", T(3), T(3, dtype="int64"), raises=RuntimeError),
    *(
        case
        for each in REDUCTIONS
        for options in [{"reduction": each, "order": 2}]
        for case in [
            loss("poisson_nll_loss", T(3, 7), T(3, 7, low=0.1, high=5), full=True, **options),
            loss("poisson_nll_loss", chance(3, 7), chance(7), log_input=False, eps=0.1, **options),
            loss("gaussian_nll_loss", T(3, 7), T(3, 7), chance(3, 7), full=True, **options),
        ]
    ),
    loss("poisson_nll_loss", T(3, 7), T(3, 7, dtype="int64", low=0), full=True, dtypes="float32"),
    *(loss("gaussian_nll_loss", T(3, 7), T(7), var) for var in (chance(3), chance(1, 7), 0.5)),
    loss("gaussian_nll_loss", T(3), T(3), T(values=[0, 0.1, 2]), eps=0.5),
    loss("gaussian_nll_loss", T(3), T(3), T(values=[1, -1, 1]), raises=ValueError),
    loss("gaussian_nll_loss", T(3, 7), T(3, 7), chance(7), raises=ValueError),
]
