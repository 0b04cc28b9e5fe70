"""Ops that users write as an autograd.Function."""

import pytest

from programs import raises_as_pytorch, same_as_pytorch


def function(torch, forward, backward, **more):
    members = {"forward": forward, "backward": backward, **more}
    return type(
        "Custom", (torch.autograd.Function,), {k: staticmethod(v) for k, v in members.items()}
    )


def leaf(torch):
    return torch.rand(3, dtype=torch.float64).requires_grad_()


@same_as_pytorch
def test_saved_inputs_and_results_give_second_derivatives(torch):
    def forward(ctx, x, scale, constant):
        result = (x * scale).exp()
        ctx.save_for_backward(x, None, result)
        ctx.scale, seen[:] = scale, [ctx.needs_input_grad, result.requires_grad]
        return result

    def backward(ctx, grad):
        saved, nothing, result = ctx.saved_tensors
        seen.extend([saved is x, nothing])
        return grad * result * ctx.scale, None, None

    x, seen = leaf(torch), []
    y = function(torch, forward, backward).apply(x, 2, torch.ones(1))
    (first,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    return y, repr(y.grad_fn.name()), first, torch.autograd.grad(first.sum(), x), seen


@pytest.mark.parametrize("materialize", [True, False])
def test_several_results(materialize):
    def program(torch):
        def forward(ctx, x):
            flags = x * 0
            ctx.mark_non_differentiable(flags)
            ctx.set_materialize_grads(materialize)
            return x * 2, "text", x * 3, flags

        def backward(ctx, *grads):
            seen.extend(grads)
            return grads[2] * 3

        x, seen = leaf(torch), []
        results = function(torch, forward, backward).apply(x)
        results[2].sum().backward()
        return results, seen, x.grad

    same_as_pytorch(program)()


@same_as_pytorch
def test_setup_context_with_keywords(torch):
    def setup_context(ctx, inputs, output):
        ctx.scale = inputs[1]

    scaled = function(
        torch,
        lambda x, scale=4: x * scale,
        lambda ctx, grad: (grad * ctx.scale, None),
        setup_context=setup_context,
    )
    x = leaf(torch)
    (scaled.apply(x) + scaled.apply(x, scale=2)).sum().backward()
    return x.grad


@same_as_pytorch
def test_returning_the_input_leaves_its_history_alone(torch):
    x = leaf(torch)
    y = function(torch, lambda ctx, x: x, lambda ctx, grad: -grad).apply(x)
    y.sum().backward()
    return y is x, x.is_leaf, x.grad


@pytest.mark.parametrize("through_view", [False, True])
def test_mark_dirty(through_view):
    def program(torch):
        def forward(ctx, x):
            ctx.mark_dirty(x)
            return x.mul_(2)

        x = leaf(torch)
        y = x * 1
        target = y[1:] if through_view else y
        result = function(torch, forward, lambda ctx, grad: grad * 2).apply(target)
        y.sum().backward()
        return result is target, x.grad

    same_as_pytorch(program)()


def differentiate_once_differentiable_twice(torch):
    backward = torch.autograd.function.once_differentiable(lambda ctx, grad: grad * 2)
    x = leaf(torch)
    y = function(torch, lambda ctx, x: x * 2, backward).apply(x)
    torch.autograd.grad((y * y).sum(), x, create_graph=True)[0].sum().backward()


def backward_returning(gradients):
    def program(torch):
        custom = function(torch, lambda ctx, x, n: x * n, lambda ctx, grad: gradients(grad))
        custom.apply(leaf(torch), 2).sum().backward()

    return program


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (differentiate_once_differentiable_twice, "differentiate twice"),
        (backward_returning(lambda grad: grad), "incorrect number"),
        (backward_returning(lambda grad: (grad, grad)), "no tensor"),
        (backward_returning(lambda grad: (grad[:2], None)), "invalid gradient"),
        (
            lambda torch: function(torch, lambda ctx, x: x, None).apply(leaf(torch) * 1).add_(1),
            "custom Function",
        ),
    ],
)
def test_mistakes(program, message):
    raises_as_pytorch(RuntimeError, message)(program)()
