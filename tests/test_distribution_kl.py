"""Every Kullback-Leibler divergence that PyTorch knows, and the choice among rules."""

import math

import pytest
import torch
from scipy import integrate

import glasstorch
from both import for_each_word, same_as_pytorch
from distribution_table import Maker, assert_close, attempt

# The ends of the supports vary, so that most pairs have both finite and infinite elements.
ARGUMENTS = {
    **dict.fromkeys(["Bernoulli", "ContinuousBernoulli", "Geometric"], "unit(SHAPE)"),
    **dict.fromkeys(["Beta", "Gamma"], "pos(SHAPE),pos()"),
    **dict.fromkeys(["Categorical", "Dirichlet", "OneHotCategorical"], "pos(SHAPE,3)"),
    **dict.fromkeys(["Cauchy", "Gumbel", "Laplace", "Normal"], "real(SHAPE),pos()"),
    **dict.fromkeys(["Exponential", "HalfNormal", "Poisson"], "pos(SHAPE)"),
    "Binomial": "5,unit(SHAPE)",
    "Independent": "Normal(real(SHAPE,3),pos(3)),1",
    "LowRankMultivariateNormal": "real(SHAPE,3),real(SHAPE,3,2),pos(3)",
    "MultivariateNormal": "real(3),cov(SHAPE,3)",
    "Pareto": "unit(SHAPE),2+pos()",
    "TransformedDistribution": "Gamma(pos(SHAPE),1),[AffineTransform(1,2)]",
    "Uniform": "(low:=real(SHAPE)/3+0.3),low+2*unit(SHAPE)",
}
PAIRS = [
    (p.__name__, q.__name__)
    for p, q in torch.distributions.kl._KL_REGISTRY
    if p.__module__.startswith("torch.distributions") and p.__name__ != "ExponentialFamily"
]


def assert_as_pytorch(expression):
    def divergence(make):
        return attempt(lambda: make.with_gradients(make(f"kl_divergence({expression})")))

    # PyTorch's trigamma function, which the gradients use, is good to about nine digits.
    assert_close(divergence(Maker(glasstorch)), divergence(Maker(torch)), 1e-8)


@pytest.mark.parametrize(("p", "q"), PAIRS)
def test_every_pair(p, q):
    def pair(*shapes):
        named = zip((p, q), shapes, strict=True)
        return ",".join(
            f"{name}({ARGUMENTS[name].replace('SHAPE', shape)})" for name, shape in named
        )

    assert_as_pytorch(pair("24", "24"))
    # Many of PyTorch's rules do not broadcast, so ours are held to their own expanded form.
    first, second = Maker(glasstorch)(pair("2,1", "3"))
    kl = glasstorch.distributions.kl_divergence
    assert_close(kl(first, second), kl(first.expand((2, 3)), second.expand((2, 3))), 1e-12)


@for_each_word(
    "expression",
    """
    Bernoulli(const(0,0,0.3,0.3,1,1)),Bernoulli(const(0,1,0,1,1,0.5))
    LogNormal(real(2),1),LogNormal(pos(),2)
    Categorical(const(0,1,1)),Categorical(const([1,1,0],[0,1,2])) Chi2(pos(2)),Gamma(pos(),pos())
    Categorical(logits=const(-inf,0,1)),Categorical(logits=const(-inf,1,0))
    Binomial(const(4,3),0.2),Binomial(const(3),0.4) Binomial(2,0.2),Binomial(3,0.2)
    Uniform(unit()/2,0.9),Beta(pos(2),pos()) Uniform(1+unit(),3),Pareto(unit(2),pos())
    Uniform(unit(),3),Gamma(pos(2),pos()) Beta(pos(2),pos()),Uniform(-unit(),1)
    Normal(0,1),Cauchy(0,1) Normal(0,1),Poisson(1) LogNormal(0,1),Weibull(1,1)
    Independent(Normal(real(2,2),1),1),Independent(Normal(real(2,2),1),2)
    MultivariateNormal(real(2),cov(2)),MultivariateNormal(real(3),cov(3))
    """,
)
def test_edges_and_errors(expression):
    assert_as_pytorch(expression)


@for_each_word(
    "expression",
    """
    ContinuousBernoulli(const(0.3)),Uniform(const(0),1)
    Uniform(const(0),1),ContinuousBernoulli(const(0.8))
    ContinuousBernoulli(const(0.4995)),ContinuousBernoulli(const(0.52))
    """,
)
def test_supports_that_coincide_against_an_integral(expression):
    make = Maker(glasstorch)
    p, q = make(expression)

    def integrand(x):
        ours, theirs = (each.log_prob(make.const(x)).item() for each in (p, q))
        return math.exp(ours) * (ours - theirs)

    exact = integrate.quad(integrand, 0, 1)[0]
    assert glasstorch.distributions.kl_divergence(p, q).item() == pytest.approx(exact, abs=1e-12)


def test_the_rule_of_exponential_families():
    expression = "kl_divergence(Wishart(3+df,cov(2)),Wishart(const(6),cov(2)))"
    # PyTorch's sums part of a batch of Wisharts together, and has no gradient in p's parameters.
    theirs = torch.cat([Maker(torch)(expression, df=df) for df in Maker(torch).pos(2)])
    df = Maker(glasstorch).pos(2)
    assert_close(Maker(glasstorch)(expression, df=df), theirs, 1e-9)
    assert glasstorch.autograd.gradcheck(lambda df: Maker(glasstorch)(expression, df=df), [df])


@same_as_pytorch
def test_the_nearest_rule_is_chosen(torch):
    d = torch.distributions
    near, far = (type(name, (d.Normal,), {}) for name in ("Near", "Far"))
    yield d.kl_divergence(near(0, 1), far(1, 2))
    d.register_kl(near, d.Normal)(lambda p, q: "first")
    yield d.kl_divergence(near(0, 1), far(1, 2))
    d.register_kl(d.Normal, far)(lambda p, q: "second")
    with pytest.warns(RuntimeWarning, match="Ambiguous"):
        yield d.kl_divergence(near(0, 1), far(1, 2))
    d.register_kl(near, far)(lambda p, q: "both")
    yield d.kl_divergence(near(0, 1), far(1, 2)), d.kl_divergence(far(0, 1), far(1, 2))
