"""Dropout's masks are fair, repeatable, and the same in backward."""

import numpy as np
import pytest
import torch

import glasstorch
import glasstorch.nn.functional as F
from test_random import assert_same_draws, values


def mask(count, p):
    return F.dropout(glasstorch.ones(count), p).numpy() != 0


@pytest.mark.parametrize("p", [1e-4, 0.1, 0.5, 0.97])
def test_drops_the_right_share(p):
    glasstorch.manual_seed(0)
    count = 1 << 21
    assert abs(1 - mask(count, p).mean() - p) < 4.5 * np.sqrt(p * (1 - p) / count)


def test_masks_are_uncorrelated_with_themselves_and_each_other():
    glasstorch.manual_seed(0)
    count = 1 << 18
    first, second = (np.fft.rfft(mask(count, 0.5) * 2.0 - 1) for _ in range(2))
    for other in (first, second):
        at_every_shift = np.fft.irfft(first * other.conj())[1:] / np.sqrt(count)
        assert np.abs(at_every_shift).max() < 6  # standard deviations


def test_the_mask_depends_only_on_the_seed():
    threads = glasstorch.get_num_threads()
    masks = []
    for count, dtype in [(1, "float32"), (3, "float32"), (2, "float64"), (2, "bfloat16")]:
        glasstorch.set_num_threads(count)
        glasstorch.manual_seed(5)
        ones = glasstorch.ones(100_003, dtype=getattr(glasstorch, dtype))
        masks.append(F.dropout(ones, 0.3).float().numpy() != 0)
    glasstorch.set_num_threads(threads)
    assert all((other == masks[0]).all() for other in masks)


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize(
    "view", [lambda x: x, lambda x: x.permute(0, 2, 1), lambda x: x.narrow(2, 3, 60)]
)
def test_backward_uses_the_same_mask(view, inplace):
    input = view(glasstorch.rand(5, 41, 67, dtype=glasstorch.float64) + 1).requires_grad_()
    output = F.dropout(input.clone() if inplace else input, 0.25, inplace=inplace)
    assert output.stride() == glasstorch.empty_like(input).stride()
    factors = (values(output) != 0) / 0.75
    np.testing.assert_allclose(values(output), values(input) * factors, rtol=1e-15)
    weights = glasstorch.rand(input.shape, dtype=glasstorch.float64, requires_grad=True)
    (grad,) = glasstorch.autograd.grad(output, input, weights, create_graph=True)
    np.testing.assert_allclose(values(grad), values(weights) * factors, rtol=1e-15)
    grad.sum().backward()
    np.testing.assert_allclose(values(weights.grad), factors, rtol=1e-15)


@pytest.mark.parametrize("name", ["dropout", "dropout1d", "alpha_dropout"])
def test_without_dropping_it_returns_its_input_and_draws_nothing(name):
    input, state = glasstorch.ones(2, 3, 4), glasstorch.get_rng_state().tolist()
    assert getattr(F, name)(input, 0.0, True) is input
    assert getattr(F, name)(input, 0.5, False) is input
    assert glasstorch.get_rng_state().tolist() == state


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("p", [0.3, 1.0])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("dropout1d", (9, 4)),
        ("dropout1d", (3, 9, 4)),
        ("dropout2d", (3, 9, 2, 4)),
        ("dropout3d", (9, 2, 3, 4)),
        ("dropout3d", (3, 9, 2, 3, 4)),
        ("alpha_dropout", (5, 9)),
        ("feature_alpha_dropout", (3, 9, 4)),
    ],
)
def test_the_other_kinds_drop_what_pytorch_drops(name, shape, p, inplace):
    assert_same_draws(
        lambda t: getattr(t.nn.functional, name)(t.rand(shape), p, True, inplace), ulps=4
    )


@pytest.mark.parametrize(
    "mistake",
    [
        lambda t: t.nn.functional.dropout(t.ones(3), 1.5),
        lambda t: t.dropout(t.ones(3), -0.5, True),
        lambda t: t.nn.functional.dropout(t.ones(3, dtype=t.int64)),
        lambda t: t.nn.functional.dropout1d(t.ones(3)),
        lambda t: t.feature_dropout(t.ones(3), 0.5, True),
    ],
)
def test_mistakes(mistake):
    with pytest.raises((RuntimeError, ValueError)) as expected:
        mistake(torch)
    with pytest.raises(expected.type):
        mistake(glasstorch)
