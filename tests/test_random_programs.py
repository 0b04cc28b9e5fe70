"""Random programs of views, indexing, in-place writes, broadcasts and mixed dtypes behave as in
PyTorch: the same values, strides, gradients and exception types.

PROGRAMS=100000 runs a long sweep.
"""

import os

import pytest
import torch
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import glasstorch
from programs import assert_same, run_quietly

BATCH = 1000  # programs for each seed

# `a` and `b` are earlier tensors, `d` and `e` dimensions, and `n` a small number.
READS = """
a.view(-1)
a.reshape(n + 1, -1)
a.transpose(d, e)
a.unsqueeze(d)
a.squeeze()
a.select(d, n)
a[n:]
a[..., ::2]
a[None, :n]
a[[0, n]]
a.diagonal(n - 1)
a.unsqueeze(0).expand(2, *a.shape).sum(0)
a.unbind(d)[0]
a.split(2, d)[-1]
a.flatten()
a.detach()
a.data
a.clone()
a.contiguous()
a.double()
a.long()
a + b
a * b
a - n
a * 0.5
a.sum(d, keepdim=True)
a[a > n]
torch.where(a > n, a, b)
torch.cat([a, a], d)
""".strip().splitlines()
WRITES = """
a.add_(b.clone())
a.mul_(b.clone())
a.copy_(b.clone())
a.mul_(2)
a.fill_(n)
a.relu_()
a.masked_fill_(a > n, 1)
a.__setitem__(n, 2)
a.__setitem__((..., slice(n, None, 2)), b.sum().to(a.dtype))
a.__setitem__([0], b.sum().to(a.dtype))
a.unsqueeze_(d)
""".strip().splitlines()
WITHOUT_GRAD = ["torch.no_grad()(lambda: a[n:])()", "torch.no_grad()(a.add_)(1)"]

STARTS = st.tuples(
    st.sampled_from([(), (3,), (3, 3), (2, 3), (1, 3), (3, 1), (2, 3, 3), (0, 3)]),
    st.sampled_from(["float64", "float64", "float32", "int64", "int32"]),
    st.sampled_from(["constant", "leaf", "result", "result"]),
)
EARLIER, DIM = st.integers(0, 3), st.integers(-1, 1)
STEPS = st.tuples(
    st.sampled_from(READS + WRITES * 2 + WITHOUT_GRAD),
    EARLIER,
    EARLIER,
    DIM,
    DIM,
    st.integers(0, 2),
)


def attempt(action):
    try:
        return action()
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        return type(error).__name__


def run_program(torch, starts, steps):
    tensors, leaves, failures = [], [], []
    for shape, dtype, role in starts:
        tensor = torch.randint(-3, 4, shape).to(getattr(torch, dtype))
        if role != "constant" and tensor.is_floating_point():
            leaves.append(tensor.requires_grad_())
        tensors.append(tensor if role != "result" else tensor * 1)
    for source, a, b, d, e, n in steps:
        a, b = (tensors[-1 - index % len(tensors)] for index in (a, b))
        # PyTorch takes a view for a leaf until it is asked for the history its base gained.
        attempt(lambda a=a: a.grad_fn)
        names = {"torch": torch, "a": a, "b": b, "d": d, "e": e, "n": n}
        result = attempt(lambda source=source, names=names: eval(source, names))
        failures.append(result if isinstance(result, str) else None)
        if isinstance(result, torch.Tensor):
            tensors.append(result)

    def gradients(tensor):
        weights = torch.arange(tensor.numel()).view(tensor.shape).to(tensor.dtype)
        grads = torch.autograd.grad(
            tensor, leaves, weights, retain_graph=True, materialize_grads=True
        )
        return [grad.tolist() for grad in grads]

    return (
        failures,
        tensors,
        [attempt(lambda t=t: gradients(t)) for t in tensors if t.requires_grad],
    )


@pytest.mark.parametrize("batch", range(int(os.environ.get("PROGRAMS", BATCH)) // BATCH))
def test_random_programs(batch):
    @seed(batch)
    @settings(
        max_examples=BATCH, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.lists(STARTS, min_size=1, max_size=3), st.lists(STEPS, min_size=2, max_size=10))
    def check(starts, steps):
        def program(framework):
            return run_program(framework, starts, steps)

        assert_same(run_quietly(program, glasstorch), run_quietly(program, torch))

    check()
