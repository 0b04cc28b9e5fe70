"""The norms stay accurate where float32 sums would cancel, and ignore the number of threads."""

import numpy as np
import pytest

import glasstorch
import glasstorch.nn.functional as F

SHAPE = (24, 6, 20, 20)


def batch_norm(x, weight=None):
    return F.batch_norm(x, None, None, weight, training=True)


def channels_last(x):
    return x.contiguous(memory_format=glasstorch.channels_last)


# Each norm, with the shape of its weight, and the axes that it averages over.
NORMS = {
    "layer": (lambda x, w=None: F.layer_norm(x, SHAPE[2:], w), SHAPE[2:], (2, 3)),
    "batch": (batch_norm, SHAPE[1:2], (0, 2, 3)),
    "batch_channels_last": (
        lambda x, w=None: batch_norm(channels_last(x), w),
        SHAPE[1:2],
        (0, 2, 3),
    ),
    "group": (lambda x, w=None: F.group_norm(x, 1, w), SHAPE[1:2], (1, 2, 3)),
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize(("mean", "spread"), [(1.9, 1), (30, 1), (1e4, 1), (1e20, 1e16), (7.3, 0)])
def test_a_large_mean_does_not_spoil_the_variance(name, mean, spread):
    norm, _, axes = NORMS[name]
    values = np.random.default_rng(0).normal(mean, spread, SHAPE).astype(np.float32)
    variance = values.astype(np.float64).var(axes)
    result = norm(glasstorch.tensor(values)).numpy().astype(np.float64)
    np.testing.assert_allclose(
        result.var(axes), variance / (variance + 1e-5), rtol=5e-6, atol=1e-12
    )
    # The mean is off by no more than its own rounding to float32, or a few of the sum's.
    assert np.abs(result.mean(axes)).max() <= (mean / spread * 2.0**-22 if spread else 0)


@pytest.mark.parametrize("name", NORMS)
def test_results_do_not_depend_on_the_thread_count(name):
    norm, weight_shape, _ = NORMS[name]
    rng = np.random.default_rng(0)
    x, weight, grad = (
        glasstorch.tensor(rng.normal(size=shape).astype(np.float32), requires_grad=True)
        for shape in (SHAPE, weight_shape, SHAPE)
    )

    def results(threads):
        glasstorch.set_num_threads(threads)
        output = norm(x, weight)
        return [output.detach(), *glasstorch.autograd.grad(output, [x, weight], grad)]

    before = glasstorch.get_num_threads()
    try:
        for one, several in zip(results(1), results(3), strict=True):
            np.testing.assert_array_equal(one.numpy(), several.numpy())
    finally:
        glasstorch.set_num_threads(before)


def test_batch_norm_of_one_image_takes_a_transposed_gradient():
    """PyTorch 2.13 gets this wrong, so the oracle is our own result for a contiguous gradient."""
    image = glasstorch.rand(1, 8, 4, 4, requires_grad=True)
    grad = glasstorch.rand(1, 16, 8).transpose(1, 2).view(1, 8, 4, 4)
    for layer in (glasstorch.nn.BatchNorm2d(8), glasstorch.nn.BatchNorm2d(8).eval()):
        found = [
            glasstorch.autograd.grad(layer(image), image, g) for g in (grad, grad.contiguous())
        ]
        glasstorch.testing.assert_close(*found)
