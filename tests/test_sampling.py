"""Poisson, binomial, gamma and Dirichlet draws: their stream, their shape and their derivatives."""

import math

import numpy as np
import pytest
from scipy import special, stats

import glasstorch
from both import for_each_word, same_as_pytorch

COUNT = 20_000


def doubles(values):
    return glasstorch.tensor(np.asarray(values, dtype=float))


def many(*values):
    return doubles(values).expand(COUNT, -1).squeeze(1)


@for_each_word("dtype", "float32 float64")
@same_as_pytorch
def test_draws_follow_the_stream(torch, dtype):
    sizes = torch.tensor(np.geomspace(0.05, 1e4, 900)).to(getattr(torch, dtype))
    yield torch.poisson(sizes).long()
    yield torch.binomial(sizes.round(), torch.rand_like(sizes)).long()
    yield torch._standard_gamma(sizes).log()
    yield torch._sample_dirichlet(sizes.view(3, -1).t())
    yield torch.poisson(sizes, generator=torch.Generator().manual_seed(3))


@for_each_word("hard", "False True")
@same_as_pytorch
def test_gumbel_softmax(torch, hard):
    logits = torch.randn(5, 4, requires_grad=True)
    result = torch.nn.functional.gumbel_softmax(logits.t(), 0.7, hard == "True", dim=0)
    yield result, torch.autograd.grad(result, logits, torch.rand(4, 5))


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda: glasstorch.poisson(many(1e17)), stats.norm(1e17, 1e17**0.5)),
        (lambda: glasstorch.binomial(many(1e17), many(0.5)), stats.norm(5e16, 2.5e16**0.5)),
        (lambda: glasstorch._standard_gamma(many(0.02)), stats.gamma(0.02)),
        (lambda: glasstorch._standard_gamma(many(1e12)), stats.norm(1e12, 1e6)),
    ],
)
def test_extreme_parameters_keep_their_distribution(draw, truth):
    glasstorch.manual_seed(0)
    assert stats.kstest(draw().numpy(), truth.cdf).pvalue > 0.01


def test_tiny_concentrations_pick_a_corner():
    glasstorch.manual_seed(0)
    shares = glasstorch._sample_dirichlet(many(1e-9, 3e-9))
    assert shares.amax(1).min() > 0.999
    assert stats.binomtest(int(shares[:, 0].round().sum()), COUNT, 0.25).pvalue > 0.01


def test_parameters_at_the_edges():
    nan, inf, tiny = math.nan, math.inf, 2.0**-1022
    trials = doubles([5, nan, inf, inf, 1e308, -1, 5, 5])
    chances = doubles([nan, 0.3, 0.3, 0, 0.5, 0.5, 2, 1e-320])
    for drawn, expected in [
        (glasstorch.poisson(doubles([0, 1e-320, 1e308, inf])), [0, 0, 1e308, inf]),
        (glasstorch.binomial(trials, chances), [nan, nan, inf, 0, 5e307, 0, 5, 0]),
        (
            glasstorch._standard_gamma(doubles([0, 1e-320, 1e308, inf, nan, -1, -inf])),
            [tiny, tiny, 1e308, inf, nan, nan, nan],
        ),
        (glasstorch._sample_dirichlet(doubles([[0, 0], [nan, 1]])), [[0.5, 0.5], [nan, nan]]),
    ]:
        np.testing.assert_array_equal(drawn.numpy(), expected)
    edges = doubles([0, 1e-320, 0.5, 1, 1e308, inf, nan, -1])
    slopes = glasstorch._standard_gamma_grad(edges[:, None], edges)
    assert slopes[-2:].isnan().all()
    slopes = glasstorch._dirichlet_grad(edges[:, None, None], edges[:, None], edges)
    assert slopes[-2:].isnan().all()


LEVELS = np.array([1e-6, 0.01, 0.3, 0.5, 0.8, 0.999])


def slope_of(quantile, at):
    """A derivative by differences of logarithms, in which small quantiles are smooth."""
    step = 1e-4
    return quantile(at) * np.log(quantile(at * (1 + step)) / quantile(at * (1 - step))) / 2e-4 / at


@pytest.mark.parametrize("a", [0.03, 0.5, 1, 3, 20, 23, 300, 9999, 10001, 1e5])
def test_a_gamma_draw_moves_as_its_quantile(a):
    def quantile(concentration):
        return special.gammaincinv(concentration, LEVELS)

    slopes = glasstorch._standard_gamma_grad(doubles(a), doubles(quantile(a)))
    np.testing.assert_allclose(slopes.numpy(), slope_of(quantile, a), rtol=1e-6)
    # Float32 takes fewer terms, and turns to the expansion sooner.
    pair = doubles(a).float(), doubles(quantile(a)).float()
    exact = glasstorch._standard_gamma_grad(*(each.double() for each in pair))
    np.testing.assert_allclose(glasstorch._standard_gamma_grad(*pair).numpy(), exact.numpy(), 2e-6)


@pytest.mark.parametrize("a", [0.05, 1, 4, 300, 2e6])
@pytest.mark.parametrize("b", [1, 2.5, 700, 3e6])
def test_a_beta_draw_moves_as_its_quantile(a, b):
    def quantile(concentration):
        return special.betaincinv(concentration, b, LEVELS)

    x = doubles(quantile(a))
    slopes = glasstorch._dirichlet_grad(x, doubles(a), doubles(a + b)) * (1 - x)
    # The differences themselves lose digits where a quantile is close to 1.
    np.testing.assert_allclose(slopes.numpy(), slope_of(quantile, a), rtol=1e-6, atol=1e-11 / a)


def test_gradients_of_draws_average_to_those_of_the_mean():
    glasstorch.manual_seed(0)
    concentration = doubles([0.5, 2, 1.5]).requires_grad_()
    rows = concentration.expand(COUNT, 3)
    for draws, expected in [
        (glasstorch._standard_gamma(rows), [1, 0, 0]),
        (glasstorch._sample_dirichlet(rows), [3.5 / 16, -0.5 / 16, -0.5 / 16]),
    ]:
        (gradient,) = glasstorch.autograd.grad(draws[:, 0].mean(), concentration)
        np.testing.assert_allclose(gradient.numpy(), expected, rtol=0.03)
