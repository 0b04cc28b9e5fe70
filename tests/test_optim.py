"""Optimizers and gradient clipping follow PyTorch."""

import copy
import pickle

import numpy as np
import pytest
import torch

import glasstorch
import glasstorch.testing
from programs import same_as_pytorch
from test_loss_layers import signature_of

OPTIMIZERS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.8, "nesterov": True, "maximize": True, "weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"lr": 0.1, "betas": (0.3, 0.6), "eps": 0.01, "amsgrad": True}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.2, "maximize": True, "foreach": True}),
    ("AdamW", {"lr": 0.1}),
    ("AdamW", {"lr": 0.1, "weight_decay": 0.3, "amsgrad": True, "maximize": True}),
    ("RMSprop", {}),
    ("RMSprop", {"momentum": 0.5, "centered": True, "weight_decay": 0.1, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
    ("Adadelta", {}),
    ("Adadelta", {"lr": 0.5, "rho": 0.5, "eps": 0.01, "weight_decay": 0.1, "maximize": True}),
    ("Adamax", {}),
    ("Adamax", {"lr": 0.1, "betas": (0.3, 0.6), "eps": 0.01, "weight_decay": 0.1}),
    ("ASGD", {}),
    ("ASGD", {"lr": 0.1, "lambd": 0.1, "t0": 1, "weight_decay": 0.1, "maximize": True}),
    ("NAdam", {"weight_decay": 0.1}),
    ("NAdam", {"momentum_decay": 0.5, "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("RAdam", {"lr": 0.1, "weight_decay": 0.1}),
    ("RAdam", {"betas": (0.5, 0.95), "weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("Rprop", {}),
    ("Rprop", {"etas": (0.1, 2), "step_sizes": (0.02, 0.1), "maximize": True}),
]
STEPS = 6


def parameters(t, dtype="float32"):
    """Small and large, dense in several orders, with gaps, and empty. All lie in [1, 2)."""
    t.manual_seed(0)

    def new(*size):
        return t.empty(size, dtype=getattr(t, dtype)).uniform_(1, 2)

    images = new(4, 3, 2, 5).contiguous(memory_format=t.channels_last)
    gapped = new(60).as_strided((5, 4), (11, 2), 3).detach()
    made = [new(), new(7), new(211, 173), new(9, 5).t(), images, gapped, new(0, 2)]
    return [tensor.requires_grad_() for tensor in made]


def give_gradients(t, params, step):
    t.manual_seed(step)
    for index, parameter in enumerate(params):
        sits_out = index == 1 and step % 3 == 0
        grad = t.empty(parameter.shape, dtype=parameter.dtype).uniform_(0.5, 1.5)
        parameter.grad = None if sits_out else grad


def train(t, optimizer, steps):
    params = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    for step in steps:
        give_gradients(t, params, step)
        optimizer.step()
    return params


def build(t, name, options, dtype="float32"):
    params = parameters(t, dtype)
    groups = [{"params": params[:5]}, {"params": params[5:], "lr": 0.05}]
    return getattr(t.optim, name)(groups, **options)


def assert_same(ours, theirs, ulps=4 * STEPS):
    """Compares nested results. A step rounds each value about four times."""
    if isinstance(theirs, torch.Tensor):
        assert (str(ours.dtype), ours.stride()) == (str(theirs.dtype), theirs.stride())
        error = ulps * torch.finfo(theirs.dtype).eps
        actual, expected = (tensor.detach().double().numpy() for tensor in (ours, theirs))
        np.testing.assert_allclose(actual, expected, rtol=error, atol=error)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key], ulps)
    elif isinstance(theirs, list | tuple):
        for our_item, their_item in zip(ours, theirs, strict=True):
            assert_same(our_item, their_item, ulps)
    else:
        assert ours == theirs


def assert_follows(program, ulps=4 * STEPS):
    assert_same(program(glasstorch), program(torch), ulps)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_steps(name, options, dtype):
    def program(t):
        optimizer = build(t, name, options, dtype)
        return train(t, optimizer, range(STEPS)), optimizer.state_dict(), repr(optimizer)

    assert_follows(program)


@pytest.mark.parametrize("side", [6, 700], ids=["on one thread", "shared out"])
@pytest.mark.parametrize(
    "views",
    [
        lambda x: [x, x[:4]],
        lambda x: [x[:, ::2], x[:, ::2]],
        lambda x: [x[:, ::2], x[:, 1::2], x.t()],
    ],
    ids=["dense", "with gaps", "interleaved"],
)
def test_parameters_that_share_memory_take_turns(views, side):
    def program(t):
        t.manual_seed(0)
        whole = t.rand(side, side)
        params = [view.requires_grad_() for view in views(whole)]
        for parameter in params:
            parameter.grad = t.rand(parameter.shape)
        last = t.rand(params[0].shape[::-1]).t().requires_grad_()
        last.grad = params[0].detach()
        t.optim.SGD([*params, last], lr=0.5, weight_decay=0.1).step()
        return whole, last

    assert_follows(program)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(("name", "options"), [OPTIMIZERS[2], OPTIMIZERS[7]])
def test_a_half_step_is_a_float32_step_rounded_once(name, options, dtype):
    narrow = parameters(glasstorch, dtype)
    give_gradients(glasstorch, narrow, 1)
    wide = [parameter.detach().float() for parameter in narrow]
    for twin, parameter in zip(wide, narrow, strict=True):
        twin.grad = parameter.grad.float()
    getattr(glasstorch.optim, name)(narrow + wide, **options).step()
    assert [p.to(getattr(glasstorch, dtype)).tolist() for p in wide] == [p.tolist() for p in narrow]


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS[1::2])
def test_resumes_from_a_pytorch_state_dict(name, options):
    theirs = build(torch, name, options)
    their_params = train(torch, theirs, range(3))
    saved = theirs.state_dict()
    saved["state"] = {
        index: {key: glasstorch.from_numpy(value.numpy().copy("K")) for key, value in state.items()}
        for index, state in saved["state"].items()
    }
    ours = build(glasstorch, name, {})
    for parameter, source in zip(train(glasstorch, ours, []), their_params, strict=True):
        parameter.detach().copy_(glasstorch.from_numpy(source.detach().numpy()))
    ours.load_state_dict(saved)
    assert_same(train(glasstorch, ours, range(3, STEPS)), train(torch, theirs, range(3, STEPS)))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_continues_alone(duplicate):
    original = build(glasstorch, "AdamW", {})
    train(glasstorch, original, range(2))
    twin = duplicate(original)
    results = [[p.tolist() for p in train(glasstorch, each, [2])] for each in (original, twin)]
    assert results[0] == results[1]


def test_closures_tensor_rates_and_names():
    def program(t):
        weight = t.ones(3, requires_grad=True)
        optimizer = t.optim.Adam([("weight", weight)], lr=t.tensor(0.1))

        def closure():
            optimizer.zero_grad(set_to_none=False)
            loss = (weight * weight).sum()
            loss.backward()
            return loss

        with t.no_grad():
            losses = [optimizer.step(closure) for _ in range(3)]
        optimizer.zero_grad()
        return losses, weight, weight.grad, optimizer.state_dict()

    assert_follows(program)


def test_a_parameter_listed_twice_steps_twice():
    def program(t):
        weight = parameters(t)[2]
        with pytest.warns(UserWarning, match="duplicate parameters"):
            optimizer = t.optim.Adam([weight, weight], lr=0.1)
        return train(t, optimizer, [1, 2])

    assert_follows(program)


def test_a_step_counts_as_a_write():
    weight = glasstorch.ones(3, requires_grad=True)
    loss = (weight * weight).sum()
    loss.backward(retain_graph=True)
    glasstorch.optim.SGD([weight]).step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_subclass_gets_hooks_in_order():
    def program(t):
        log = []

        class Sign(t.optim.Optimizer):
            def step(self, closure=None, scale=1):
                log.append(("step", scale))
                self.state["calls"] = len(log)

        optimizer = Sign(parameters(t), {"lr": 0.5})
        handle = optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"scale": 2}))
        optimizer.register_step_post_hook(lambda _, args, kwargs: log.append(kwargs))
        optimizer.register_state_dict_pre_hook(lambda _: log.append("second"))
        optimizer.register_state_dict_pre_hook(lambda _: log.append("first"), prepend=True)
        optimizer.register_state_dict_post_hook(lambda _, saved: saved | {"extra": 1})
        optimizer.register_load_state_dict_pre_hook(lambda _, saved: log.append(saved.pop("extra")))
        optimizer.register_load_state_dict_post_hook(lambda _: log.append("loaded"))
        optimizer.step()
        handle.remove()
        optimizer.step()
        saved = optimizer.state_dict()
        optimizer.load_state_dict(saved)
        return log, saved, dict(optimizer.state)

    assert_follows(program)


def lacks_a_required_option(t, p):
    required = __import__(f"{t.__name__}.optim.optimizer", fromlist=["required"]).required
    t.optim.Optimizer([p], {"lr": required})


@pytest.mark.parametrize(
    "mistake",
    [
        lambda t, p: t.optim.SGD(p),
        lambda t, p: t.optim.SGD([]),
        lambda t, p: t.optim.SGD([p, 3]),
        lambda t, p: t.optim.SGD([p * 2]),
        lambda t, p: t.optim.SGD([{"params": {p}}]),
        lambda t, p: t.optim.SGD([{"params": p}, {"params": p}]),
        lambda t, p: t.optim.SGD([("name", p), t.ones(1)]),
        lambda t, p: t.optim.SGD([p], lr=-1),
        lambda t, p: t.optim.SGD([p], nesterov=True),
        lambda t, p: t.optim.Adam([p], betas=(0.9, 1.0)),
        lambda t, p: t.optim.Adam([p], lr=t.ones(2)),
        lambda t, p: t.optim.Adam([p]).load_state_dict(t.optim.Adam([p, t.ones(1)]).state_dict()),
        lacks_a_required_option,
    ],
)
def test_mistakes(mistake):
    with pytest.raises((TypeError, ValueError)) as expected:
        mistake(torch, torch.ones(2, requires_grad=True))
    with pytest.raises(expected.type):
        mistake(glasstorch, glasstorch.ones(2, requires_grad=True))


def test_what_needs_a_gpu_or_sparse_tensors_is_refused():
    weight = glasstorch.ones(1)
    with pytest.raises(NotImplementedError, match="capturable"):
        glasstorch.optim.Adam([weight], capturable=True)
    weight.grad = glasstorch.ones(1)
    with pytest.raises(RuntimeError, match="dense gradients"):
        glasstorch.optim.SparseAdam([weight]).step()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_a_differentiable_step_is_the_same_step(name, options, dtype):
    def program(differentiable):
        glasstorch.manual_seed(0)
        weight = glasstorch.randn(9, dtype=getattr(glasstorch, dtype))
        optimizer = getattr(glasstorch.optim, name)(
            [weight], **options, differentiable=differentiable
        )
        for _ in range(STEPS + 2):
            weight.grad = glasstorch.randn_like(weight)
            optimizer.step()
        return weight, optimizer.state_dict()["state"]

    glasstorch.testing.assert_close(program(True), program(False))


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS[1::2])
def test_derivatives_through_several_steps(name, options):
    def function(start, first, second, rate):
        weight = glasstorch.ones_like(start)
        given = options | {"foreach": None, "differentiable": True}
        optimizer = getattr(glasstorch.optim, name)([weight], **given)
        # The first step sets up the state, through which no gradient flows.
        for grad in (glasstorch.ones_like(first), first, second):
            weight.grad = grad
            optimizer.step()
            weight.add_(start)
            if name != "ASGD":  # which keeps its rate in float32, too coarse for differences
                optimizer.param_groups[0]["lr"] = rate
        return weight

    glasstorch.manual_seed(0)
    inputs = [glasstorch.rand(shape).double().requires_grad_() for shape in (3, 3, 3, ())]
    assert glasstorch.autograd.gradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Adafactor", {"lr": 0.6, "eps": (0.9, 2.0), "d": 1.2, "weight_decay": 0.1}),
        ("Muon", {"nesterov": False, "adjust_lr_fn": "match_rms_adamw", "ns_steps": 1}),
    ],
)
def test_optimizers_of_matrices(name, options):
    def program(t):
        params = [t.linspace(1, 2, 12).view(shape) for shape in ((2, 6), (4, 3))]
        optimizer = getattr(t.optim, name)(params, **options)
        return train(t, optimizer, range(STEPS)), optimizer.state_dict()

    assert_follows(program)


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


@pytest.mark.parametrize(
    "objective",
    [rosenbrock, lambda x: (x**2 + 0.01).sqrt().sum(), lambda x: (x.sin() + x**2 / 9).sum()],
)
@pytest.mark.parametrize(
    "options",
    [
        {"lr": 0.1, "history_size": 3},
        *({"lr": lr, "line_search_fn": "strong_wolfe"} for lr in (1e-3, 1, 50)),
        {"lr": 50, "max_eval": 3, "line_search_fn": "strong_wolfe"},
    ],
)
def test_lbfgs_visits_the_same_points(objective, options):
    def program(t):
        x = t.tensor([-1.2, 1, 0.3, 2], dtype=t.float64, requires_grad=True)
        optimizer, visited = t.optim.LBFGS([x, t.zeros(2).double()], max_iter=6, **options), []

        def closure():
            optimizer.zero_grad()
            visited.append(x.tolist())
            loss = objective(x)
            loss.backward()
            return loss

        for _ in range(2):
            optimizer.step(closure)
        return np.array([*visited, x.tolist()])

    np.testing.assert_allclose(program(glasstorch), program(torch), 1e-7, 1e-7)


def test_steps_as_functions():
    def program(t):
        steps = __import__(f"{t.__name__}.optim._functional", fromlist=["sgd"])
        weight, grad, *state = ([t.linspace(1, 1 + end, 5)] for end in range(5))
        count, buffers = [t.zeros(())], [None]
        shared = {"lr": 0.1, "weight_decay": 0.2, "maximize": False}
        for step in (steps.adam, steps.adamw):
            step(weight, grad, *state, count, amsgrad=True, beta1=0.5, beta2=0.7, eps=0.1, **shared)
            steps.sgd(weight, grad, buffers, momentum=0.5, dampening=0.1, nesterov=False, **shared)
        return weight, state, count, buffers

    assert_follows(program)


def test_signatures():
    for name in torch.optim.__all__:
        ours, theirs = (getattr(t.optim, name) for t in (glasstorch, torch))
        if callable(theirs):
            assert signature_of(ours) == signature_of(theirs), name


def test_an_optimizer_can_be_lent():
    def program(t):
        optimizer = build(t, "Adam", {})
        own = train(t, optimizer, [1])
        others = {str(index): each for index, each in enumerate(parameters(t))}
        state = copy.deepcopy(optimizer.state_dict())
        with t.optim.swap_in_optimizer_params_and_state(optimizer, others, state):
            train(t, optimizer, [2])
        return own, others, state, optimizer.state_dict()

    assert_follows(program)


def test_state_of_the_wrong_shape_changes_nothing():
    optimizer = build(glasstorch, "Adam", {})
    params = train(glasstorch, optimizer, [1])
    optimizer.state[params[3]]["exp_avg"] = glasstorch.zeros(2)
    before = params[0].item()
    with pytest.raises(RuntimeError, match=r"exp_avg has shape \[2\]"):
        optimizer.step()
    assert (params[0].item(), optimizer.state[params[0]]["step"].item()) == (before, 1)


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("max_norm", [0.5, 1e6])
@pytest.mark.parametrize("order", [2, 1, 3.5, float("inf")])
def test_clip_grad_norm(order, max_norm, dtype):
    def program(t):
        params = parameters(t, dtype)[:-1]
        give_gradients(t, params, 0)
        params[5].grad = params[5].detach()  # one with gaps
        total = t.nn.utils.clip_grad_norm_(iter(params), max_norm, order)
        return total, [parameter.grad for parameter in params]

    assert_follows(program, ulps=4 if dtype == "bfloat16" else 191)  # the root of the sum's length


def test_other_clipping():
    def program(t):
        params = parameters(t)
        nothing = t.nn.utils.clip_grad_norm_(params, 1)
        give_gradients(t, params, 1)
        t.nn.utils.clip_grad_value_(params, 0.9)
        t.nn.utils.clip_grads_with_norm_(params[1], 1, t.tensor(4.0))
        return nothing, t.nn.utils.get_total_norm(params[:2]), [p.grad for p in params]

    assert_follows(program, ulps=4)


def test_a_non_finite_norm_can_be_an_error():
    weight = glasstorch.ones(2, requires_grad=True)
    weight.grad = glasstorch.tensor([1, float("inf")])
    with pytest.raises(RuntimeError, match="non-finite"):
        glasstorch.nn.utils.clip_grad_norm_(weight, 1, error_if_nonfinite=True)
    assert weight.grad.tolist() == [1, float("inf")]


@same_as_pytorch
def test_a_subclass_may_group_its_tensors(torch):
    tensors = [torch.rand(1), torch.rand(1).double(), torch.rand(2)]
    lists = [tensors, [None, *tensors[1:]], []]
    group = torch.optim.Optimizer._group_tensors_by_device_and_dtype
    return [
        sorted(group(lists, flag).items(), key=lambda item: str(item[0])) for flag in (False, True)
    ]
