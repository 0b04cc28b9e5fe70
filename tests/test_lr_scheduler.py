"""Learning-rate schedules give PyTorch's rates and state dicts."""

import pytest
import torch

import glasstorch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def swa_utils_of(schedulers):
    return (torch if schedulers is torch.optim.lr_scheduler else glasstorch).optim.swa_utils


SINGLE = {
    "lambda": lambda s, o, **k: s.LambdaLR(o, [lambda e: 1 / (e + 1), lambda e: 0.9**e], **k),
    "multiplicative": lambda s, o, **k: s.MultiplicativeLR(o, lambda e: 0.5 + 0.01 * e, **k),
    "step": lambda s, o, **k: s.StepLR(o, 3, 0.5, **k),
    "multi_step": lambda s, o, **k: s.MultiStepLR(o, [0, 5, 5, 9], **k),
    "constant": lambda s, o, **k: s.ConstantLR(o, 0.2, 6, **k),
    "linear": lambda s, o, **k: s.LinearLR(o, 0.1, 0.8, 9, **k),
    "exponential": lambda s, o, **k: s.ExponentialLR(o, 0.9, **k),
    "polynomial": lambda s, o, **k: s.PolynomialLR(o, 11, 1.5, **k),
    "cosine": lambda s, o, **k: s.CosineAnnealingLR(o, 7, 0.001, **k),
    "restarts": lambda s, o, **k: s.CosineAnnealingWarmRestarts(o, 4, **k),
    "longer_restarts": lambda s, o, **k: s.CosineAnnealingWarmRestarts(o, 3, 2, 0.001, **k),
    "one_cycle": lambda s, o, **k: s.OneCycleLR(o, [1.0, 0.3], 25, **k),
    "three_phases": lambda s, o, **k: s.OneCycleLR(
        o, 1.0, epochs=5, steps_per_epoch=5, anneal_strategy="linear", three_phase=True, **k
    ),
    "cyclic": lambda s, o, **k: s.CyclicLR(o, [0.1, 0.2], 1.0, 3, 5, "triangular2", **k),
    "fading_cycles": lambda s, o, **k: s.CyclicLR(o, 0.1, 1.0, 4, mode="exp_range", gamma=0.9, **k),
    "scaled_cycles": lambda s, o, **k: s.CyclicLR(
        o, 0.1, 1.0, 2, scale_fn=lambda x: 1 / x, cycle_momentum=False, **k
    ),
    "swa": lambda s, o, **k: swa_utils_of(s).SWALR(o, [0.05, 0.7], 8, **k),
    "linear_swa": lambda s, o, **k: swa_utils_of(s).SWALR(o, 0.05, 5, "linear", **k),
    "sudden_swa": lambda s, o, **k: swa_utils_of(s).SWALR(o, 0.05, 0, **k),
}
SCHEDULES = SINGLE | {
    "sequential": lambda s, o: s.SequentialLR(
        o, [SINGLE[name](s, o) for name in ("linear", "cosine", "exponential")], [4, 15]
    ),
    "chained": lambda s, o: s.ChainedScheduler(
        [SINGLE[name](s, o) for name in ("constant", "cosine", "step")]
    ),
}


def new_optimizer(t, kind="SGD", rate=0.1):
    groups = [{"params": t.ones(1)}, {"params": t.ones(1), "lr": 0.5}]
    return getattr(t.optim, kind)(groups, lr=rate, **({"momentum": 0.9} if kind == "SGD" else {}))


def observe(scheduler):
    groups = scheduler.optimizer.param_groups
    rates = [float(rate) for rate in [*scheduler.get_last_lr(), *(g["lr"] for g in groups)]]
    return rates + [g["betas"][0] if "betas" in g else g["momentum"] for g in groups]


def run(scheduler, arguments):
    seen = observe(scheduler)
    for step_arguments in arguments:
        scheduler.step(*step_arguments)
        seen += observe(scheduler)
    return seen


def assert_follows(program, rel=1e-12):
    ours, theirs = (program(t, t.optim.lr_scheduler) for t in (glasstorch, torch))
    assert ours == pytest.approx(theirs, rel=rel, abs=1e-16)


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("name", SCHEDULES)
def test_rates(name, kind):
    assert_follows(lambda t, s: run(SCHEDULES[name](s, new_optimizer(t, kind)), [()] * 24))


@pytest.mark.parametrize("name", SINGLE)
def test_jumps_to_given_epochs(name):
    epochs = [(2,), (9,), (), (4,), (21,), (0,), ()] + [(7.25,), ()] * ("restarts" in name)
    assert_follows(lambda t, s: run(SINGLE[name](s, new_optimizer(t)), epochs))


@pytest.mark.parametrize("name", SINGLE)
def test_resumes_from_last_epoch(name):
    def program(t, s):
        optimizer = new_optimizer(t)
        run(SINGLE[name](s, optimizer), [()] * 3)
        return run(SINGLE[name](s, optimizer, last_epoch=2), [()] * 12)

    assert_follows(program)


@pytest.mark.parametrize("name", SCHEDULES)
def test_state_dicts_pass_between_the_frameworks(name):
    def resumed(first, second):
        old, new = (
            SCHEDULES[name](t.optim.lr_scheduler, new_optimizer(t)) for t in (first, second)
        )
        run(old, [()] * 6)
        new.optimizer.load_state_dict(old.optimizer.state_dict())
        new.load_state_dict(old.state_dict())
        return run(new, [()] * 12)

    expected = pytest.approx(resumed(torch, torch), rel=1e-12)
    assert resumed(torch, glasstorch) == expected
    assert resumed(glasstorch, torch) == expected


def test_a_tensor_rate_is_changed_in_place():
    def program(t, s):
        rate = t.tensor(0.1, dtype=t.float64)
        return [*run(SINGLE["step"](s, new_optimizer(t, rate=rate)), [()] * 7), rate.item()]

    assert_follows(program)


@pytest.mark.parametrize(
    "options",
    [
        {"patience": 1},
        {"patience": 0, "cooldown": 2, "factor": 0.5, "min_lr": [0.02, 0.2]},
        {"patience": 1, "mode": "max", "threshold": 0.5, "threshold_mode": "abs", "eps": 0.01},
        {"patience": 2, "mode": "max", "threshold": 0.2},
    ],
)
def test_plateau(options):
    metrics = [(value,) for value in [5, 4, 4, 4.1, 6, 6.2, 3, 3, 3, 7, float("nan"), 2, 2, 2, 2]]
    assert_follows(lambda t, s: run(s.ReduceLROnPlateau(new_optimizer(t), **options), metrics))


def test_a_step_before_the_optimizers_first_warns(recwarn):
    early, timely = (
        SINGLE["step"](glasstorch.optim.lr_scheduler, new_optimizer(glasstorch)) for _ in range(2)
    )
    timely.optimizer.step()
    timely.step()
    assert not recwarn
    with pytest.warns(UserWarning, match="before `optimizer.step"):
        early.step()


def test_a_subclass_defines_get_lr():
    def program(t, s):
        class Warmup(s._LRScheduler):
            def get_lr(self):
                return [rate * self._step_count / (self.last_epoch + 5) for rate in self.base_lrs]

        return run(Warmup(new_optimizer(t)), [(), (), (7,)])

    assert_follows(program)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda s, o: s.StepLR([], 1),
        lambda s, o: s.StepLR(o, 1, last_epoch=3),
        lambda s, o: s.LambdaLR(o, [abs]),
        lambda s, o: s.LinearLR(o, 0),
        lambda s, o: s.ConstantLR(o, 2),
        lambda s, o: s.CosineAnnealingWarmRestarts(o, 0),
        lambda s, o: s.CyclicLR(o, 0.1, 1.0, mode="square"),
        lambda s, o: swa_utils_of(s).SWALR(o, 0.1, anneal_strategy="step"),
        lambda s, o: s.OneCycleLR(o, 1.0),
        lambda s, o: run(s.OneCycleLR(o, 1.0, 10), [()] * 11),
        lambda s, o: s.ReduceLROnPlateau(o, "up"),
        lambda s, o: s.SequentialLR(o, [s.StepLR(o, 1)], [3]),
        lambda s, o: s.ChainedScheduler([s.ReduceLROnPlateau(o)]),
    ],
)
def test_mistakes(mistake):
    with pytest.raises((KeyError, TypeError, ValueError)) as expected:
        mistake(torch.optim.lr_scheduler, new_optimizer(torch))
    with pytest.raises(expected.type):
        mistake(glasstorch.optim.lr_scheduler, new_optimizer(glasstorch))
