"""The inputs and helpers that the expressions in data/api_uses.txt may name."""

import functools
import importlib
from collections import OrderedDict
from pathlib import Path

# Each is made afresh for an expression that names it. Those of `uniform` have gradients compared.
INPUTS = {
    "x": "uniform(-1, 1, 3, 4)",
    "y": "uniform(-1, 1, 3, 4)",
    "p": "uniform(0.1, 0.9, 3, 4)",
    "q": "uniform(0.1, 0.9, 3, 4)",
    "v": "uniform(-1, 1, 4)",
    "w": "uniform(-1, 1, 4)",
    "b": "uniform(-1, 1, 2, 3, 4)",
    "im": "uniform(-1, 1, 2, 4, 6, 6)",
    "volume": "uniform(-1, 1, 2, 4, 3, 4, 4)",
    "m": "(lambda a: a + a.t() + torch.diag(torch.arange(2.0, 6.0)))(uniform(-0.3, 0.3, 4, 4))",
    "z": "torch.complex(uniform(-1, 1, 3, 4), uniform(-1, 1, 3, 4))",
    "leaf": "(torch.rand(3, 4) - 0.5).requires_grad_()",
    "i": "torch.randint(3, (3, 4))",
    "k": "torch.tensor([2, 0, 1])",
    "mask": "torch.rand(3, 4) < 0.5",
    "signs": "torch.tensor([1.0, -1.0, 1.0])",
    "net": "nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4, eps=0.1), nn.Tanh())",
    "trained_norm": "(lambda norm: (norm(torch.rand(3, 2, 2, 2)), norm)[1])(nn.BatchNorm2d(2))",
    "sgd": "torch.optim.SGD([torch.ones(1, requires_grad=True)], 0.1, 0.9)",
    "D": "torch.distributions",
    "DataLoader": "torch.utils.data.DataLoader",
}


def inside(context, function):
    with context:
        return function()


def raises(function, *args):
    """The built-in class of the error that the call must raise."""
    try:
        function(*args)
    except Exception as error:
        return next(cls.__name__ for cls in type(error).__mro__ if cls.__module__ == "builtins")
    raise AssertionError("the call did not fail")


def derive(base, **members):
    return type("Derived", (getattr(base, "it", base),), members)


def each(results):
    return results if isinstance(results, tuple) else (results,)


def at_top_level(statement, **names):
    exec(statement, names)
    return names["result"]


def swish(x):
    return x * x.sigmoid()


def scripted(base, decorator):
    class Swish(base):
        @decorator
        def forward(self, x):
            return x * x.sigmoid()

    return Swish()


def spread(draws):
    """The range and the mean, which do not depend on the random stream."""
    return [round(float(bound), 3) for bound in draws.aminmax()], round(float(draws.mean()), 1)


def descend(optimizer, leaf):
    for _ in range(7):
        optimizer.zero_grad()
        (leaf - 1).square().sum().backward()
        optimizer.step()
    return leaf, optimizer.state_dict()["state"]


def rates(scheduler, *metric):
    found = []
    for _ in range(8):
        scheduler.optimizer.step()
        scheduler.step(*metric)
        found.append(scheduler.optimizer.param_groups[0]["lr"])
    return found


def density(distribution, value):
    moments = distribution.mean, distribution.variance
    return distribution.log_prob(value), moments, distribution.sample((2,)).shape


def with_hubconf(scratch, source, action):
    folder = Path(f"{scratch}.repository")
    folder.mkdir(exist_ok=True)
    (folder / "hubconf.py").write_text(source)
    return action(str(folder))


def logged_scalars(writer_class, folder, value):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    with writer_class(folder) as writer:
        writer.add_scalar("loss", value, 5)
    return [
        (event.step, event.value) for event in EventAccumulator(folder).Reload().Scalars("loss")
    ]


def make_scope(torch, words, leaves, scratch):
    """What an expression with these words sees. Tensors to differentiate by join `leaves`."""

    def uniform(low, high, *shape):
        leaves.append(torch.empty(shape).uniform_(low, high).requires_grad_())
        return leaves[-1].clone()

    def layer(module, *inputs):
        leaves.extend(module.parameters())
        return module(*inputs), repr(module), module.state_dict()

    importlib.import_module(f"{torch.__name__}.utils.data")
    helpers = (inside, raises, derive, each, at_top_level, swish, scripted, spread, descend)
    helpers += (rates, density, uniform, layer, with_hubconf, logged_scalars, OrderedDict)
    scope = {helper.__name__: helper for helper in helpers}
    scope |= {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "scratch": scratch}
    scope |= {name: eval(_compiled(code), scope) for name, code in INPUTS.items() if name in words}
    return scope


@functools.cache
def _compiled(code):
    return compile(code, "<input>", "eval")
