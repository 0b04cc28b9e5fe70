"""Products give the same bits at any thread count."""

import numpy as np
import pytest

import glasstorch


def product_and_gradients(function, shapes):
    rng = np.random.default_rng(0)
    inputs = [
        glasstorch.from_numpy(rng.standard_normal(shape, np.float32)).requires_grad_()
        for shape in shapes
    ]
    result = function(*inputs)
    gradients = glasstorch.autograd.grad(result, inputs, result.detach())
    return [tensor.detach().numpy().tobytes() for tensor in (result, *gradients)]


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("linear", [(130, 600), (250, 600), (250,)]),
        ("linear", [(3, 900), (700, 900), (700,)]),
        ("linear", [(6000, 40), (30, 40), (30,)]),
        ("scaled_dot_product_attention", [(1, 1, 400, 16)] * 3),
    ],
)
def test_thread_count_changes_no_bit(name, shapes):
    function = getattr(glasstorch.nn.functional, name)
    before = glasstorch.get_num_threads()
    try:
        runs = []
        for threads in (1, 2, 5):
            glasstorch.set_num_threads(threads)
            runs.append(product_and_gradients(function, shapes))
    finally:
        glasstorch.set_num_threads(before)
    assert runs[0] == runs[1] == runs[2]
