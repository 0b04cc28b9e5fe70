"""Users' own ops, and `testing.assert_close`."""

import numpy as np
import pytest
import torch

import glasstorch
from programs import raises_as_pytorch, same_as_pytorch


def define_scaled_sine(torch, name):
    @torch.library.custom_op(f"tests::{name}", mutates_args=())
    def scaled_sine(x: torch.Tensor, scale: float = 2.0) -> torch.Tensor:
        return torch.from_numpy(np.sin(x.numpy()) * scale)

    return scaled_sine


@same_as_pytorch
def test_an_op_with_a_shape_rule_and_a_gradient(torch):
    op = define_scaled_sine(torch, "sine")
    op.register_fake(lambda x, scale=2.0: torch.empty_like(x))

    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(inputs[0])
        ctx.scale = inputs[1]

    op.register_autograd(
        lambda ctx, grad: (grad * ctx.saved_tensors[0].cos() * ctx.scale, None),
        setup_context=setup_context,
    )
    x = torch.rand(3, requires_grad=True)
    y = op(x) + torch.ops.tests.sine(x, scale=3) + torch.ops.tests.sine.default(x)
    return y, torch.autograd.grad(y.sum(), x), op(x.to("meta")).shape


@same_as_pytorch
def test_lists_and_writes(torch):
    @torch.library.custom_op("tests::double_all", mutates_args=())
    def double_all(xs: list[torch.Tensor]) -> list[torch.Tensor]:
        return [x * 2 for x in xs]

    @torch.library.custom_op("tests::bump", mutates_args=["x"])
    def bump(x: torch.Tensor, *, by: int) -> None:
        x.numpy()[:] += by

    double_all.register_autograd(lambda ctx, grads: [grad * 2 for grad in grads])
    a, b, counter = torch.rand(2, requires_grad=True), torch.rand(1), torch.zeros(1)
    results = double_all([a, b])
    results[0].sum().backward()
    return results, a.grad, bump(counter, by=2), counter, counter._version


def test_a_custom_op_passes_through_the_dispatchers_layers():
    op = define_scaled_sine(glasstorch, "observed")
    glasstorch._C._note_ops(True)
    op(glasstorch.ones(1))
    glasstorch._C._note_ops(False)
    assert "tests::observed" in glasstorch._C._noted_ops()
    with pytest.raises(TypeError, match="argument 'scale' must be a float, not str"):
        op(glasstorch.ones(1), "two")


@raises_as_pytorch(RuntimeError, "register_autograd")
def test_backward_needs_a_gradient(torch):
    define_scaled_sine(torch, "bare")(torch.ones(1, requires_grad=True)).backward()


@raises_as_pytorch(RuntimeError, "shares memory")
def test_a_result_may_not_alias_an_input(torch):
    @torch.library.custom_op("tests::same", mutates_args=())
    def same(x: torch.Tensor) -> torch.Tensor:
        return x[:]

    same(torch.ones(1))


COMPARISONS = """
one, one + 1e-6
one, one + 1e-3
one, one + 1e-3, rtol=0, atol=1e-2
one, one, rtol=0
one, one.double()
one, one.double(), check_dtype=False
one, one[:1]
one, one.t(), check_stride=True
one * torch.nan, one * torch.nan
one * torch.nan, one * torch.nan, equal_nan=True
one.long(), one.long() + 1
{"a": [one, 1.0]}, {"a": [one, 1.0 + 1e-9]}
{"a": one}, {"b": one}
[one], [one, one]
one.numpy(), one.numpy()
one, 1.0
one * 1j, one * 1.1j
""".strip().splitlines()


@pytest.mark.parametrize("arguments", COMPARISONS)
def test_assert_close(arguments):
    def program(torch):
        try:
            eval(
                f"torch.testing.assert_close({arguments})",
                {"torch": torch, "one": torch.ones(2, 2)},
            )
        except (AssertionError, TypeError, ValueError) as error:
            return type(error).__name__
        return "close"

    same_as_pytorch(program)()


def test_the_ops_of_a_refused_extension_may_be_given_shape_rules(monkeypatch):
    monkeypatch.setattr(glasstorch.ops, "_refused_libraries", [])
    with pytest.raises(RuntimeError, match="no custom op"):
        glasstorch.library.register_fake("vision::nms")(len)
    with pytest.raises(OSError, match="vision"):
        glasstorch.ops.load_library("vision.so")
    assert glasstorch.library.register_fake("vision::nms")(len) is len


def test_a_schema_stands_in_for_annotations():
    def split(x, sizes, scale=None, *, flip):
        return tuple(part * (scale or 1) for part in (x.flip(0) if flip else x).split(sizes))

    schema = "(Tensor x, SymInt[] sizes, float? scale=None, *, bool flip) -> (Tensor, Tensor)"
    results = []
    for library in (glasstorch, torch):
        op = library.library.custom_op("schemas::split", split, mutates_args=(), schema=schema)
        results.append([part.tolist() for part in op(library.arange(3.0), [1, 2], 2.0, flip=True)])
    assert results[0] == results[1]
    for wrong in ("(Tensor x) -> Tensor", schema.replace("bool", "Stream")):
        with pytest.raises(ValueError, match="schema"):
            glasstorch.library.custom_op("schemas::wrong", split, mutates_args=(), schema=wrong)


@same_as_pytorch
def test_a_library_defines_ops_and_then_their_kernels(torch):
    library = torch.library.Library("staged", "FRAGMENT")
    name = library.define("tile(Tensor x, int[] times=[2, 1], *, float by=1.5) -> Tensor")
    library.impl(name, lambda x, times=(2, 1), *, by=1.5: x.repeat(times) * by, "CPU")
    library.impl(name, lambda x, times=(2, 1), *, by=1.5: x.new_empty(7), "Meta")
    library.impl(name, len, "CUDA")
    library.define("bump(Tensor(a!) x) -> ()")
    torch.library.impl(library, "bump", "CPU")(lambda x: x.numpy().fill(3))
    torch.library.define("staged::square", "(Tensor x) -> Tensor", lib=library)
    torch.library.impl("staged::square", "CompositeImplicitAutograd", lambda x: x * x, lib=library)

    def in_float64(x):
        with torch.autocast("cpu", enabled=False):
            return ops.square(x.double())

    library.impl("square", in_float64, "AutocastCPU")
    ops, x, leaf = torch.ops.staged, torch.rand(1, 2), torch.rand(2, requires_grad=True)
    with torch.autocast("cpu"):
        widened = ops.square(x)
    tiles = ops.tile(x), ops.tile(x, [1, 3], by=2), ops.tile(x.to("meta")).shape
    return name, tiles, widened, ops.bump(x), x, torch.autograd.grad(ops.square(leaf).sum(), leaf)


@raises_as_pytorch(NotImplementedError, "no kernel")
def test_a_defined_op_needs_a_kernel(torch):
    torch.library.define("staged::bare", "(Tensor x) -> Tensor")
    torch.ops.staged.bare(torch.ones(1))


@raises_as_pytorch(RuntimeError, "already defined")
def test_an_op_is_defined_once(torch):
    for _ in range(2):
        torch.library.define("staged::twice", "(Tensor x) -> Tensor")


@pytest.mark.parametrize(("name", "key"), [("aten::add", "CPU"), ("keyed", "Autograd")])
def test_a_library_refuses_what_would_never_run(name, key):
    library = glasstorch.library.Library(f"refusing_{key}", "DEF")
    library.define("keyed(Tensor x) -> Tensor")
    with pytest.raises(NotImplementedError):
        library.impl(name, len, key)
