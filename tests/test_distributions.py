"""Every distribution agrees with PyTorch's: in its values, gradients, draws, shapes and errors."""

import copy
import importlib
import inspect
import pickle
import pkgutil

import numpy as np
import pytest
import torch
from scipy import integrate, stats

import glasstorch
from both import for_each_word, same_as_pytorch
from distribution_table import DISTRIBUTIONS, Maker, assert_close, attempt
from glasstorch import distributions

TOLERANCES = {"float64": 1e-9, "float32": 1e-4}
FACTS = """
    d.mean d.variance d.stddev d.mode d.entropy() d.perplexity().log() d.log_prob(x)
    d.log_prob(x[0]) d.cdf(x) d.icdf(unit(2,*d.batch_shape)) d.enumerate_support()
    d.enumerate_support(expand=False)
"""
# Where PyTorch's value is not the mathematical one. It has a test of its own.
WRONG_IN_PYTORCH = {"Kumaraswamy": ["d.mode"]}
# PyTorch takes a factorial in float32 for one, and polynomials for the other's Bessel functions.
ROUGH_IN_PYTORCH = {"Multinomial": 1e-6, "VonMises": 1e-5}


@pytest.fixture(autouse=True)
def default_dtype_that_pytorch_needs(request):
    """PyTorch's GeneralizedPareto works only in the default dtype."""
    if "GeneralizedPareto" in request.node.name and "float32" not in request.node.name:
        torch.set_default_dtype(torch.float64)
        glasstorch.set_default_dtype(glasstorch.float64)
    yield
    torch.set_default_dtype(torch.float32)
    glasstorch.set_default_dtype(glasstorch.float32)


def family(expression):
    return expression.partition("(")[0]


def in_both(observe, expression, dtype="float64"):
    for library in (glasstorch, torch):
        library.manual_seed(0)
        make = Maker(library, dtype)
        yield observe(make, make(expression))


@for_each_word("dtype", "float64 float32")
@for_each_word("expression", DISTRIBUTIONS)
def test_values_and_gradients(expression, dtype):
    torch.manual_seed(0)
    points = Maker(torch, dtype)(expression).sample((2,)).tolist()
    facts = [
        fact for fact in FACTS.split() if fact not in WRONG_IN_PYTORCH.get(family(expression), ())
    ]

    def observe(make, d):
        x = make.const(*points)
        for fact in facts + [f"d.{name}" for name in d.arg_constraints]:
            yield fact, attempt(lambda fact=fact: make.with_gradients(make(fact, d=d, x=x)))

    tolerance = max(TOLERANCES[dtype], ROUGH_IN_PYTORCH.get(family(expression), 0))
    for (fact, ours), (_, theirs) in zip(*in_both(observe, expression, dtype), strict=True):
        assert_close(ours, theirs, tolerance, fact)


@for_each_word("expression", DISTRIBUTIONS)
def test_description_and_expansion(expression):
    def observe(make, d):
        wide = d.expand((4, *d.batch_shape))
        x = make.torch.tensor(points, dtype=make.dtype)
        return [
            [each.batch_shape, each.event_shape, each.has_rsample, each.has_enumerate_support,
             type(each).__name__, list(each.arg_constraints), type(each.support).__name__,
             each.sample((2, 1)).shape, each.log_prob(x).shape, each.support.check(x),
             [getattr(each, name).shape for name in each.arg_constraints]]
            for each in (d, wide)
        ]  # fmt: skip

    points = Maker(torch)(expression).sample().tolist()
    assert_close(*in_both(observe, expression), 0)
    d = Maker(glasstorch)(expression)
    x = d.sample()
    assert_close(d.expand((1, *d.batch_shape)).log_prob(x)[0], d.log_prob(x), 1e-12)


# PyTorch's LKJ draws miss their own density above size 2.
# Its Wishart draws equal ours only without retries, as in test_gradients_of_draws.
OWN_DRAWS = ("LKJCholesky", "Wishart")


@for_each_word("dtype", "float64 float32")
@for_each_word("expression", DISTRIBUTIONS)
def test_seeded_draws(expression, dtype):
    def observe(make, d):
        draws = [d.sample(), d.sample((7, 2))]
        assert not any(draw.requires_grad for draw in draws)
        return [*draws, make.torch.rand(1)]

    if family(expression) in OWN_DRAWS:
        d = Maker(glasstorch, dtype)(expression)
        assert d.support.check(d.sample((50,))).all()
    else:
        assert_close(*in_both(observe, expression, dtype), TOLERANCES[dtype])


@for_each_word("expression", DISTRIBUTIONS)
def test_gradients_of_draws(expression):
    def observe(make, d):
        options = {"max_try_correction": 0} if family(expression) == "Wishart" else {}
        return attempt(lambda: make.with_gradients(d.rsample((3,), **options)))

    # PyTorch approximates the derivative of a gamma or beta draw, to about three digits.
    is_implicit = any(
        name in expression
        for name in ["Beta", "Chi2", "Dirichlet", "Fisher", "Gamma", "Student", "Wishart"]
    )
    assert_close(*in_both(observe, expression), 5e-3 if is_implicit else 1e-9)


def fits(draws, truth):
    return stats.kstest(draws.numpy(), truth.cdf).pvalue > 0.001


@pytest.mark.parametrize(("size", "concentration"), [(2, 0.5), (3, 1.0), (5, 2.0)])
def test_lkj_correlations_have_beta_marginals(size, concentration):
    glasstorch.manual_seed(0)
    factors = distributions.LKJCholesky(size, concentration).sample((5000,))
    shape = concentration - 1 + size / 2
    for row, column in zip(*np.tril_indices(size, -1), strict=True):
        assert fits((factors @ factors.mT)[:, row, column], stats.beta(shape, shape, -1, 2))


def test_wishart_projections_are_chi_squared():
    glasstorch.manual_seed(0)
    make = Maker(glasstorch)
    d, direction = make("Wishart(3.5,cov(3).detach())"), make.const(1, -2, 0.5)
    spread = float(direction @ d.covariance_matrix @ direction)
    assert fits(d.sample((5000,)) @ direction @ direction, stats.chi2(3.5, scale=spread))


@pytest.mark.parametrize(
    ("concentration", "truth"),
    [(1e-30, stats.uniform(-np.pi, 2 * np.pi)), (1e20, stats.norm(0, 1e-10))],
)
def test_von_mises_at_extremes(concentration, truth):
    glasstorch.manual_seed(0)
    assert fits(Maker(glasstorch)(f"VonMises(0,const({concentration})[0])").sample((5000,)), truth)


@pytest.mark.parametrize("logit", [0, 1e-3, -0.01, 0.199, -0.201, 40, -200])
def test_continuous_bernoulli_against_integrals(logit):
    make = Maker(glasstorch)
    d = make(f"ContinuousBernoulli(logits=const({logit}))")

    def integral(weight, end=1):
        return integrate.quad(lambda x: weight(x) * d.log_prob(make.const(x)).exp().item(), 0, end)[
            0
        ]

    mean = integral(lambda x: x)
    level = integral(lambda x: 1, mean)
    found = [d.mean, d.variance, d.cdf(make.const(mean)), d.icdf(make.const(level))]
    expected = [mean, integral(lambda x: (x - mean) ** 2), level, mean]
    assert [each.item() for each in found] == pytest.approx(expected, abs=1e-10)


@for_each_word("expression", "Kumaraswamy(const(2.5),3) Weibull(const(2),0.5) Weibull(const(2),3)")
def test_modes_that_pytorch_gets_wrong(expression):
    d, grid = Maker(glasstorch)(expression), glasstorch.linspace(1e-5, 1, 20_000)
    grid = grid * (1 if family(expression) == "Kumaraswamy" else 3)
    assert d.mode.item() == pytest.approx(grid[d.log_prob(grid).argmax()].item(), abs=2e-4)


@for_each_word(
    "expression",
    """
    Bernoulli(const(0,0.5,1)).mode Bernoulli(const(0,1)).log_prob(const(0,1)[:,None])
    Beta(const(0.5,1,0.5,2),const(0.3,1,2,1)).mode Dirichlet(const(0.5,0.3,0.7)).mode
    Categorical(logits=const(0,-inf,1)).entropy() Categorical(const(0,1,3)).log_prob(const(0,2))
    Multinomial(3,logits=const(0,-inf,1)).log_prob(const(1,0,2))
    Poisson(const(0)).log_prob(const(0,1)) Binomial(const(0,4),const(0,1)).log_prob(const(0,4))
    Geometric(const(1)).log_prob(const(0,1)) NegativeBinomial(const(0),0.5).log_prob(const(0,1))
    Gamma(const(1,2),1).log_prob(const(0)) StudentT(const(0.5,1,1.5,2,3)).variance
    StudentT(const(1,1.5)).mean Gamma(1.,2.).log_prob(3.)
    FisherSnedecor(const(1,3,5),const(2,4,5)).variance Pareto(1,const(0.5,1,2,3)).variance
    InverseGamma(const(0.5,1,2,3),1).variance Uniform(const(0),2).log_prob(const(0,2))
    GeneralizedPareto(0,2,const(-0.5,0,0.5,1)).log_prob(const(1)) Uniform(0,1).sample([2]).shape
    GeneralizedPareto(0,2,const(-0.5,0,0.5,1)).log_survival_function(const(1))
    GeneralizedPareto(0,2,const(-0.5,0,0.5)).log_cdf(const(1)) Normal(0,1).icdf(const(0,1))
    HalfNormal(const(1),validate_args=False).log_prob(const(-1,1)) Laplace(const(0),1).cdf(const(0))
    Normal(0,1,validate_args=False).log_prob(1.) Normal(0,1).sample((0,2))
    Normal(const(),1).entropy() ContinuousBernoulli(const(0.5)).log_prob(const(0,1))
    ContinuousBernoulli(const(0.5)).variance Uniform(0,1,validate_args=False).cdf(const(-1,2))
    Normal(torch.tensor(1),2).scale Binomial(torch.tensor([2,3]),const(0.5)).mean
    Categorical(const(1,1)).param_shape MultivariateNormal(const(0,0),cov(2)).sample((0,))
    Bernoulli(const(0.3)).entropy() repr(Normal(0,1)) repr(Normal(const(1,2),1))
    repr(Binomial(3,0.5)) repr(Uniform(0,1).support) repr(Independent(Cauchy(const(1,2),1),1))
    repr(Categorical(logits=const(1,2))) repr(Pareto(1,2))
    ExponentialFamily.entropy(Normal(real(3),pos(3))).detach() ExponentialFamily.entropy(Gamma(2,3))
    ExponentialFamily.entropy(Wishart(const(4,5),cov(3))).detach()
    MultivariateNormal(torch.zeros(2),torch.eye(2)).log_prob(const(1,2))

    Normal(0,-1) Normal(nan,1) Normal('a',1) Normal(const(1,2),const(1,2,3)) Uniform(1,1)
    Bernoulli() Bernoulli(0.5,0.5) Bernoulli(2.) Categorical(const(1)[0]) Categorical(const(-1,2))
    Geometric(0.) Categorical(logits=const(nan,1)) Binomial(2.5,0.5)
    Multinomial(const(2),const(1,1)) Chi2(-1) LKJCholesky(1) Dirichlet(const(1)[0]) Beta(0,1)
    LogNormal(0,0) RelaxedBernoulli(pos(),2.) Normal(0,1).log_prob(1.)
    Normal(const(1,2),1).log_prob(const(1,2,3)) Poisson(1).log_prob(const(.5))
    Exponential(1).cdf(const(-1)) Dirichlet(const(1,2)).log_prob(const(1)) Poisson(1).entropy()
    Categorical(const(1,1)).log_prob(const(2)) OneHotCategorical(const(1,1)).log_prob(const(1,1))
    MultivariateNormal(const(0,0)) MultivariateNormal(const(0,0),-cov(2)) Wishart(const(0.5),cov(2))
    MultivariateNormal(const(0,0),scale_tril=cov(2)) MultivariateNormal(const(0,0),const(1,1))
    Wishart(3.) LowRankMultivariateNormal(real(3),real(2,1),pos(3)) Independent(Normal(0,1),1)
    LowRankMultivariateNormal(real(2,3),real(4,3,1),pos(3)) Normal(const(1,2),1).expand((3,))
    MixtureSameFamily(Normal(0,1),Normal(0,1))
    TransformedDistribution(Normal(0,1),(ExpTransform(),))
    MixtureSameFamily(Categorical(pos(2)),Normal(real(3),1)) Bernoulli(0.5).rsample()
    TransformedDistribution(Normal(0,1),StickBreakingTransform()) Gamma(1,1).icdf(const(0.5))
    Binomial(const(2,3),0.5).enumerate_support() Distribution.set_default_validate_args('no')
    """,
)
def test_edges_and_errors(expression):
    ours, theirs = (attempt(Maker(library), expression) for library in (glasstorch, torch))
    assert_close(ours, theirs, 1e-6)


@pytest.mark.parametrize(
    "module", [each.name for each in pkgutil.iter_modules(torch.distributions.__path__)]
)
def test_modules_and_signatures(module):
    ours, theirs = (
        importlib.import_module(f"{name}.distributions.{module}")
        for name in ("glasstorch", "torch")
    )
    assert sorted(ours.__all__) == sorted(theirs.__all__)
    assert sorted(distributions.__all__) == sorted(torch.distributions.__all__)
    for name in theirs.__all__:
        mine, other = getattr(ours, name), getattr(theirs, name)
        if name[0].isupper():
            assert list(inspect.signature(mine).parameters) == list(
                inspect.signature(other).parameters
            )
            bases = {base.__name__ for base in mine.__mro__} | {"Generic"}
            assert {base.__name__ for base in other.__mro__} <= bases


@same_as_pytorch
def test_subclasses(torch):
    d, constraints = torch.distributions, torch.distributions.constraints

    class Masked(d.Categorical):
        def mask(self, allowed):
            logits = self.logits.masked_fill(~allowed, -1e8)
            self.__dict__.pop("probs", None)
            super().__init__(logits=logits)

    class Shifted(d.Normal):
        def __init__(self, shift):
            self.shift = shift
            super().__init__(shift + 1, 2.0)

    class Expandable(Shifted):
        def expand(self, batch_shape, _instance=None):
            new = self._get_checked_instance(Expandable, _instance)
            new.shift = self.shift.expand(batch_shape)
            return super().expand(batch_shape, _instance=new)

    class Sharp(d.OneHotCategorical):
        def mode(self):
            return super().logits, super().probs

    class Rayleigh(d.Distribution):
        arg_constraints = {"scale": constraints.positive, "later": constraints.real}  # noqa: RUF012
        support, has_rsample = constraints.positive, True

        def __init__(self, scale, validate_args=None):
            (self.scale,) = d.utils.broadcast_all(scale)
            super().__init__(self.scale.shape, validate_args=validate_args)

        @d.utils.lazy_property
        def later(self):
            return self.scale.log()

        def rsample(self, sample_shape=()):
            return self.scale * (-2 * torch.rand(self._extended_shape(sample_shape)).log()).sqrt()

    masked = Masked(logits=torch.randn(2, 3))
    masked.mask(torch.tensor([True, False, True]))
    yield masked.probs, masked.sample((4,)), masked.entropy(), masked.expand((5, 2)).mode
    yield attempt(Shifted(torch.ones(())).expand, (2,))
    wide = Expandable(torch.ones(())).expand((2,))
    yield wide.shift, wide.sample(), d.kl_divergence(wide, d.Normal(0, 1))
    yield Sharp(logits=torch.tensor([0.0, -50])).mode()
    yield (
        repr(Rayleigh(2.0)),
        Rayleigh(2.0).sample((3,)),
        Rayleigh(2.0).later,
        attempt(Rayleigh, -1),
    )
    yield (
        attempt(Rayleigh(2.0)._validate_sample, -torch.ones(1)),
        attempt(Rayleigh(2.0).expand, (2,)),
    )
    with pytest.warns(UserWarning, match="arg_constraints"):
        d.Distribution()
    with pytest.warns(FutureWarning):
        yield Rayleigh(2.0).sample_n(2)
    try:
        d.Distribution.set_default_validate_args(False)
        yield Rayleigh(-1.0).scale, attempt(Rayleigh, -1, True)
    finally:
        d.Distribution.set_default_validate_args(True)


@for_each_word("expression", "Gumbel(0,1) Beta(2,3) Categorical(const(1,2)) LogisticNormal(0,1)")
def test_copies_and_pickles(expression):
    d = Maker(glasstorch)(expression)
    x = d.sample((3,))
    expected = d.log_prob(x).tolist()
    for twin in (copy.deepcopy(d), pickle.loads(pickle.dumps(d))):
        assert twin.log_prob(x).tolist() == expected


@same_as_pytorch
def test_utils(torch):
    utils, x = torch.distributions.utils, torch.randn(2, 4, 4)
    yield utils.broadcast_all(1, torch.arange(4).double(), 2.5), utils.broadcast_all(1, 2)
    yield utils.clamp_probs(torch.tensor([0.0, 1.0])).double() * 1e7
    for is_binary in (False, True):
        yield utils.probs_to_logits(utils.logits_to_probs(x, is_binary), is_binary)
    for diag in (-2, -1, 0, 1):
        packed = utils.tril_matrix_to_vec(x, diag)
        yield packed, utils.vec_to_tril_matrix(packed, diag)
    yield attempt(utils.vec_to_tril_matrix, x[..., :2], -1), attempt(utils.tril_matrix_to_vec, x, 4)
