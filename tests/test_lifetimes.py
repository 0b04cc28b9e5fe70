"""A tensor has one Python object for life, and graphs are freed whole, however deep."""

import gc
import os
import weakref

import pytest

import glasstorch as torch
from programs import run_alone


@pytest.fixture
def _no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_no_collector")
def test_the_object_lives_while_the_library_holds_the_tensor():
    class Marked(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

    x = torch.ones(2)
    x.grad = torch.zeros(2).as_subclass(Marked)
    x.grad.note = "kept"
    alive = weakref.ref(x.grad)
    assert (type(x.grad), x.grad.note, alive() is x.grad) == (Marked, "kept", True)
    x.grad = None
    assert alive() is None


@pytest.mark.usefixtures("_no_collector")
def test_a_node_does_not_keep_its_own_result():
    x = torch.ones(100_000, requires_grad=True)
    before = torch._C._memory_use()[0]
    y = x.exp()
    alive = weakref.ref(y), weakref.ref(y.grad_fn)
    del y
    assert [ref() for ref in alive] == [None, None]
    assert torch._C._memory_use()[0] == before


@pytest.mark.usefixtures("_no_collector")
def test_backward_frees_saved_tensors():
    x = torch.ones(100_000, requires_grad=True)
    before = torch._C._memory_use()[0]
    loss = x.exp().exp().sum()
    assert torch._C._memory_use()[0] > before
    torch.autograd.grad(loss, x)
    assert torch._C._memory_use()[0] == before


class KeepsItsResult(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.result = x * 2
        return ctx.result


def through_attribute(x):
    x.itself = x
    return x


def through_leaf_hook(x):
    x.register_hook(lambda grad: x)
    return x


def through_node_hook(x):
    y = x * 2
    y.register_hook(lambda grad: y)
    return y


def through_grad(x):
    x.grad = torch.ones(2)
    x.grad.owner = x
    return x


def through_base(x):
    base = torch.ones(2)
    base.part = base[0]
    return base


@pytest.mark.parametrize(
    "make_cycle",
    [
        through_attribute,
        through_leaf_hook,
        through_node_hook,
        through_grad,
        through_base,
        KeepsItsResult.apply,
    ],
)
def test_cycles_are_collected(make_cycle):
    alive = weakref.ref(make_cycle(torch.ones(2, requires_grad=True)))
    gc.collect()
    assert alive() is None


def test_the_collector_spares_what_a_graph_still_needs():
    calls = []
    loss = through_node_hook(torch.ones(2, requires_grad=True))
    loss.grad_fn.register_prehook(calls.append)
    loss = loss.sum()
    gc.collect()
    loss.backward()
    assert len(calls) == 1


def test_a_million_nodes_run_and_are_freed():
    output = run_alone("""
        x = torch.ones(1, requires_grad=True)
        y = x
        for _ in range(1_000_000):
            y = y + 1
        y.backward()
        del y
        rows = torch.zeros(2, 1)
        for i in range(100_000):
            rows[i % 2] = x
        rows.sum().backward()
        del rows
        print(x.grad.item())
    """)
    assert output == "3.0\n"


def test_memory_stays_flat_over_a_long_run():
    """STEPS=100000 runs it at full length."""
    output = run_alone(f"""
        import gc
        class Twice(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.result = x * 2
                ctx.save_for_backward(x, ctx.result)
                return ctx.result
            @staticmethod
            def backward(ctx, grad):
                return grad * 2 + 0 * ctx.saved_tensors[1]

        model = torch.nn.Linear(8, 8)
        model.register_full_backward_hook(lambda *arguments: None)
        optimizer = torch.optim.Adam(model.parameters())
        def resident_kilobytes_after(steps):
            for step in range(steps):
                if step % 500 == 0:
                    gc.collect()  # or the size would follow the collector's own schedule
                hidden = model(torch.randn(4, 8, requires_grad=True)).tanh()
                hidden.register_hook(lambda grad, kept=hidden: grad)
                loss = Twice.apply(hidden).square().mean()
                loss.itself = loss
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            gc.collect()
            return int(open("/proc/self/statm").read().split()[1]) * 4
        start = resident_kilobytes_after(3000)
        print(resident_kilobytes_after({int(os.environ.get("STEPS", "10000"))}) - start)
    """)
    assert int(output) < 600
