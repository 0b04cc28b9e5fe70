"""Special functions and Fourier transforms, where PyTorch is no oracle or a case cannot reach."""

from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import scipy.special

import glasstorch
from glasstorch import _fourier

TAILS = np.concatenate([-np.logspace(-3, 8, 2000), np.linspace(-14, 8, 2000)])


@pytest.mark.parametrize(
    ("name", "exact", "x"),
    [
        ("log_ndtr", scipy.special.log_ndtr, TAILS),
        ("ndtr", scipy.special.ndtr, np.linspace(-12, 8, 2000)),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 2e-5)])
def test_relative_error(name, exact, x, dtype, tolerance):
    x = x.astype(dtype)
    ours = getattr(glasstorch.special, name)(glasstorch.from_numpy(x)).numpy()
    np.testing.assert_allclose(ours, exact(x.astype("float64")), rtol=tolerance)


@pytest.mark.parametrize("name", ["bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "airy_ai"])
def test_waves_in_float64(name):
    x = np.linspace(0.1, 25, 15) * (-1 if name == "airy_ai" else 1)
    function = getattr(mpmath, name.replace("_", "").rstrip("01"))
    order = [int(name[-1])] if name[-1].isdigit() else []
    ours = getattr(glasstorch.special, name)(glasstorch.from_numpy(x)).numpy()
    np.testing.assert_allclose(ours, [float(function(*order, at)) for at in x], 0, 1e-13)


@pytest.mark.parametrize("order", [0, 1])
def test_polygamma_in_float32(order):
    x = np.logspace(-15, 15, 20_000, dtype=np.float32)
    ours = glasstorch.polygamma(order, glasstorch.from_numpy(x)).numpy()
    exact = scipy.special.polygamma(order, x.astype("float64"))
    np.testing.assert_allclose(ours, exact, rtol=5e-7, atol=0 if order else 3e-7)


def test_zeta_over_many_magnitudes():
    power, start = 1 + np.logspace(-6, 1.5, 60)[:, None], np.logspace(-3, 7, 60)
    ours = glasstorch.special.zeta(glasstorch.from_numpy(power), glasstorch.from_numpy(start))
    np.testing.assert_allclose(ours.numpy(), scipy.special.zeta(power, start), rtol=1e-13)


def test_huge_arguments_take_no_longer():
    x = glasstorch.tensor([-1e15 + 0.5, -1.0], dtype=glasstorch.float64)
    assert glasstorch.special.zeta(2, x)[0].item() == pytest.approx(np.pi**2)
    assert glasstorch.special.chebyshev_polynomial_u(x, 10**15)[1].item() == 10**15 + 1


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn"])
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_public_scipy_gives_the_same_transform(name, norm, monkeypatch):
    x, function = glasstorch.randn(3, 4, 6), getattr(glasstorch.fft, name)
    expected = function(x, (6, 5), (2, 0), norm)
    monkeypatch.setattr(_fourier, "engine", None)
    np.testing.assert_allclose(function(x, (6, 5), (2, 0), norm), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(8,), (1 << 17,), (128, 1024)])
def test_an_exception_in_scipy_reaches_the_caller(shape, monkeypatch):
    monkeypatch.setattr(_fourier, "engine", object())
    with pytest.raises(AttributeError, match="r2c"):
        glasstorch.fft.rfft(glasstorch.ones(shape))


def test_large_transforms_from_several_threads():
    x = glasstorch.randn(256, 1024)
    with ThreadPoolExecutor(3) as pool:
        for spectrum in pool.map(glasstorch.fft.rfft, [x] * 6):
            np.testing.assert_allclose(spectrum, np.fft.rfft(x.double().numpy()), atol=1e-4)
    assert spectrum.resize_(300, 513).shape == (300, 513)  # its memory is still its own


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "rfft2"])
def test_the_same_bits_at_any_thread_count(name):
    x, before, found = glasstorch.randn(37, 30, 120), glasstorch.get_num_threads(), []
    try:
        for threads in [1, 3]:
            glasstorch.set_num_threads(threads)
            found.append(getattr(glasstorch.fft, name)(x).numpy())
    finally:
        glasstorch.set_num_threads(before)
    np.testing.assert_array_equal(*found)


def test_an_empty_batch_has_an_empty_spectrum():
    assert glasstorch.fft.rfft(glasstorch.ones(0, 8)).shape == (0, 5)
