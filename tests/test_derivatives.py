"""gradcheck, autograd.functional, func and anomaly detection."""

import pytest

from programs import raises_as_pytorch, same_as_pytorch


def point(torch, *shape):
    return torch.rand(shape, dtype=torch.float64)


def two_results(a, b):
    return (a * b.sum()).sin(), a.exp() @ a.T


def one_number(a, b):
    return (a.sum(0) * b).exp().sum()


@pytest.mark.parametrize("create_graph", [False, True])
def test_jacobians_hessians_and_their_products(create_graph):
    def program(torch):
        functional = torch.autograd.functional
        inputs = point(torch, 2, 3).requires_grad_(), point(torch, 3)
        like_inputs = point(torch, 2, 3), point(torch, 3)
        results = [
            functional.jacobian(two_results, inputs, create_graph),
            functional.jacobian(torch.exp, inputs[0], create_graph),
            functional.hessian(one_number, inputs, create_graph),
            functional.vjp(
                two_results, inputs, (point(torch, 2, 3), point(torch, 2, 2)), create_graph
            ),
            functional.jvp(two_results, inputs, like_inputs, create_graph),
            functional.hvp(one_number, inputs, like_inputs, create_graph),
            functional.vhp(one_number, inputs, like_inputs, create_graph),
        ]

        def dense(value):
            return value.contiguous() if isinstance(value, torch.Tensor) else [*map(dense, value)]

        return dense(results)

    same_as_pytorch(program)()


@raises_as_pytorch(RuntimeError, "independent")
def test_strict(torch):
    torch.autograd.functional.jacobian(
        lambda a, b: a * 2, (point(torch, 1), point(torch, 1)), strict=True
    )


@pytest.mark.parametrize("fast_mode", [False, True])
def test_gradcheck_tells_right_from_wrong(fast_mode):
    def program(torch):
        def cube(first_factor, detach):
            class Cube(torch.autograd.Function):
                @staticmethod
                def forward(ctx, x):
                    ctx.save_for_backward(x)
                    return x**3

                @staticmethod
                def backward(ctx, grad):
                    (x,) = ctx.saved_tensors
                    return first_factor * grad * x * (x.detach() if detach else x)

            return Cube.apply

        x = (point(torch, 3, 2) + 1).t().requires_grad_()
        options = {"raise_exception": False, "fast_mode": fast_mode}
        checks = torch.autograd.gradcheck, torch.autograd.gradgradcheck
        functions = cube(3, False), cube(2, False), cube(3, True), lambda x: (x.sin(), x.argmax())
        return [check(function, (x,), **options) for function in functions for check in checks], x

    same_as_pytorch(program)()


@raises_as_pytorch(RuntimeError, "Jacobian mismatch")
def test_gradcheck_raises(torch):
    torch.autograd.gradcheck(lambda x: x * x.detach(), point(torch, 2).requires_grad_())


@same_as_pytorch
def test_func_grad(torch):
    x, w = point(torch), point(torch).requires_grad_()
    grad = torch.func.grad
    nested = grad(lambda p, s: ((p["a"] * p["b"][0]).sum() * s, s + 1), (0, 1), has_aux=True)
    (by_name, by_scale), aux = nested({"a": point(torch, 2), "b": [point(torch, 2)]}, x)
    return (
        grad(torch.sin)(x),
        grad(grad(torch.sin))(x),
        grad(lambda x: (x * w).sin())(x),
        by_name["a"],
        by_name["b"],
        by_scale,
        aux,
    )


@same_as_pytorch
def test_functional_call(torch):
    model = torch.nn.Sequential(
        torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2), torch.nn.Linear(2, 2)
    ).double()
    model[2].weight = model[0].weight
    own = model[0].weight
    weight, mean = point(torch, 2, 2).requires_grad_(), point(torch, 2)
    y = torch.func.functional_call(
        model, ({"0.weight": weight}, {"1.running_mean": mean}), point(torch, 4, 2)
    )
    y.sin().sum().backward()
    return (
        y,
        weight.grad.contiguous(),
        mean,
        model[1].running_mean,
        model[2].weight is own,
        own.grad,
    )


@raises_as_pytorch(RuntimeError, "SqrtBackward0' returned nan values")
def test_anomaly_detection(torch):
    x = torch.zeros(1, requires_grad=True)
    (x.sqrt() * 0).backward()
    with torch.autograd.detect_anomaly():
        (x.sqrt() * 0).backward()
