"""Optimizers, clipping, loss scaling and `_foreach` functions on CUDA follow the CPU."""

import pytest

import glasstorch as torch
from cuda.mirroring import Inputs, assert_mirrors, in_float32_and
from glasstorch import optim
from glasstorch.nn.utils import clip_grad_norm_

OPTIMIZERS = [
    (optim.SGD, {}),
    (optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    (optim.Adam, {"amsgrad": True, "maximize": True}),
    (optim.AdamW, {}),
    (optim.NAdam, {}),
    (optim.RAdam, {"betas": (0.9, 0.9)}),
    (optim.Adamax, {}),
    (optim.Adagrad, {"lr_decay": 0.1}),
    (optim.Adadelta, {}),
    (optim.RMSprop, {}),
    (optim.RMSprop, {"centered": True, "momentum": 0.5}),
    (optim.Rprop, {}),
    (optim.ASGD, {"t0": 1}),
]

FOREACH = {
    "add": lambda a, b, c: torch._foreach_add(a, b, alpha=-0.5),
    "add_": lambda a, b, c: torch._foreach_add_(a, 3),
    "sub_": lambda a, b, c: torch._foreach_sub_(a, b),
    "mul": lambda a, b, c: torch._foreach_mul(a, [0.25] * len(a)),
    "mul_": lambda a, b, c: torch._foreach_mul_(a, b),
    "div_": lambda a, b, c: torch._foreach_div_(a, c),
    "addcmul_": lambda a, b, c: torch._foreach_addcmul_(a, b, c, value=0.3),
    "addcdiv": lambda a, b, c: torch._foreach_addcdiv(a, b, c),
    "lerp_": lambda a, b, c: torch._foreach_lerp_(a, b, 0.1),
    "lerp": lambda a, b, c: torch._foreach_lerp(a, b, 0.9),
    "sqrt": lambda a, b, c: torch._foreach_sqrt(a),
    "neg": lambda a, b, c: torch._foreach_neg(a),
    "zero_": lambda a, b, c: torch._foreach_zero_(a),
    "copy_": lambda a, b, c: torch._foreach_copy_(a, b),
}
ONE_BY_ONE = {
    "numbers that differ": lambda a, b, c: torch._foreach_mul(a, list(range(len(a)))),
    "broadcast": lambda a, b, c: torch._foreach_add_(a, [each.sum() for each in b]),
    "promotion": lambda a, b, c: torch._foreach_add(a, [each.double() for each in b]),
    "in turn": lambda a, b, c: torch._foreach_add_([a[0], b[0]], [b[0], a[0]]),
    "twice": lambda a, b, c: torch._foreach_mul_([a[0], a[0]], 2),
    "gradient": lambda a, b, c: torch._foreach_mul([each.requires_grad_() for each in a], 2),
}


def parameters(x):
    """Of several blocks, with a tail, misaligned, with gaps, transposed, and empty."""
    whole = [x.real(8200), x.real(7), x.real(), x.real(0)]
    return [*whole, x.real(34)[1:], x.real(20)[::2], x.real(5, 8).t()]


def trained(params, x, kind=optim.Adam, steps=3, **options):
    optimizer = kind(params, lr=0.01, **options)
    for step in range(steps):
        for place, parameter in enumerate(params):
            grad = x.real(*parameter.shape).to(parameter)
            parameter.grad = None if (step, place) == (0, 1) else grad  # its count lags
        optimizer.step()
    return params


def ops_called_by(function):
    with torch.profiler.profile() as profile:
        function()
    return {event.name.removeprefix("aten::") for event in profile.events()}


@pytest.mark.parametrize(("kind", "options"), OPTIMIZERS)
def test_optimizers(kind, options):
    assert_mirrors(lambda x: trained(parameters(x), x, kind, 7, **options), exact=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda x: [x.real(3) for _ in range(140)],
        lambda x: [x.real(21).to(d) for d in [torch.bfloat16, torch.float64, torch.float32] * 2],
        lambda x: [shared := x.real(40), shared[:20]],
        lambda x: [(shared := x.real(40))[::2], shared[::2], shared],
    ],
    ids=["several batches", "mixed dtypes", "overlapping", "overlapping with gaps"],
)
def test_lists(make):
    assert_mirrors(lambda x: trained(make(x), x), exact=False)


def test_items_that_share_a_state_take_turns():
    def step(x):
        weights, velocity = [x.real(9000), x.real(9000)], x.real(9000)
        grads = [x.real(9000), velocity.detach()]
        options = (0.1, 0.9, 0, 0, False, False, False)
        torch._C._sgd_step(weights, grads, [velocity, x.real(9000)], *options)
        return weights

    assert_mirrors(step, exact=False)


def test_one_group_may_span_devices():
    devices = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    results = []
    for places in (devices, ["cpu"] * len(devices)):
        x = Inputs("cpu", torch.float32)
        params = trained([x.real(9).to(place) for place in places], x)
        norm = clip_grad_norm_(params, 1.0)
        results.append([each.cpu() for each in (norm, *params, *(p.grad for p in params))])
    torch.testing.assert_close(*results)


def test_a_float32_state_keeps_its_precision_beside_half_weights():
    def step(x):
        weight, velocity = x.real(50).half(), x.real(50)
        options = (0.1, 0.9, 0, 0, False, False, False)
        torch._C._sgd_step([weight], [x.real(50).half()], [velocity], *options)
        return weight, velocity

    assert_mirrors(step, exact=False)


@in_float32_and(torch.float64)
@pytest.mark.parametrize("limit", [1.0, 1e6])
def test_clipping(limit, dtype):
    def clip(x):
        params = parameters(x)
        for parameter, grad in zip(params, parameters(x), strict=True):
            parameter.grad = grad
        return [clip_grad_norm_(params, limit), *(parameter.grad for parameter in params)]

    assert_mirrors(clip, dtype, exact=False)


def test_a_scaler_skips_the_step_that_overflows():
    def train(x):
        weight = x.real(9).requires_grad_()
        optimizer = optim.SGD([weight], lr=1e-3)
        scaler = torch.amp.GradScaler(x.device, init_scale=8, growth_interval=2)
        scales = []
        # The third gradient is finite, though its square is not.
        for slope in (1, float("inf"), 1e25, float("nan"), 2, 3):
            optimizer.zero_grad()
            scaler.scale(weight * slope).backward(torch.ones_like(weight))
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert scales == [8, 4, 4, 2, 2, 4]
        return weight

    assert_mirrors(train, exact=False)


@pytest.mark.parametrize("name", FOREACH | ONE_BY_ONE)
def test_foreach(name):
    function = (FOREACH | ONE_BY_ONE)[name]
    assert_mirrors(lambda x: function(*(parameters(x)[1:] for _ in range(3))), exact=False)
    lists = [parameters(Inputs("cuda", torch.float32))[1:] for _ in range(3)]
    assert ("_update_each" in ops_called_by(lambda: function(*lists))) == (name in FOREACH)


@pytest.mark.parametrize("order", [1, -1])
def test_a_parameter_that_is_anothers_gradient_is_read_in_its_turn(order):
    def step(x):
        first, second = x(8200), x(8200)
        first.grad, second.grad = x(8200), first.detach()
        optim.SGD([first, second][::order], lr=0.5).step()
        return first, second

    assert_mirrors(step)
