"""Every distribution as an expression, and the means to evaluate one in either library."""

import math

import numpy as np

import glasstorch.distributions

UNIVARIATE = """
    Bernoulli(unit(2,3)) Bernoulli(logits=real(3)) Beta(pos(2,1),pos(3)) Binomial(30,unit(3))
    Binomial(const(3,0,8),logits=real(2,3)) Categorical(pos(2,3,4)) Categorical(logits=real(4))
    Cauchy(real(2,1),pos(3)) Chi2(pos(3)) ContinuousBernoulli(unit(2,3)/3)
    ContinuousBernoulli(logits=1+pos(3)) Exponential(pos(2,3)) FisherSnedecor(pos(3),3*pos(2,3))
    Gamma(pos(2,1),pos(3)) GeneralizedPareto(real(3),pos(2,1),real(2,3)/3) Geometric(unit(2,3))
    Geometric(logits=real(3)) Gumbel(real(2,1),pos(3)) HalfCauchy(pos(3)) HalfNormal(pos(2,3))
    InverseGamma(pos(2,3),pos(3)) Kumaraswamy(pos(2,3),pos(3)) Laplace(real(2,1),pos(3))
    LogNormal(real(2,1),unit(3)) NegativeBinomial(pos(3),unit(2,3)) Normal(real(2,1),pos(3))
    NegativeBinomial(4,logits=real(3)) Normal(real(),2) Normal(real(9,3),pos()) Poisson(9*pos(2,3))
    Pareto(pos(3),pos(2,3)) RelaxedBernoulli(pos(),unit(2,3)) StudentT(pos(2,3),real(3),pos())
    RelaxedBernoulli(pos(),logits=real(3)) relaxed_bernoulli.LogitRelaxedBernoulli(pos(),unit(3))
    Uniform(-pos(2,1),pos(3)) VonMises(real(2,1),pos(3)) Weibull(pos(3),1+pos(2,3))
"""
MULTIVARIATE = """
    Dirichlet(pos(2,3,4)) LKJCholesky(2,pos(3)) LKJCholesky(4,pos(2,3)) Multinomial(7,pos(3,4))
    LogisticNormal(real(3,2),unit(2)) LogisticNormal(real(),unit()) Multinomial(2,logits=real(4))
    LowRankMultivariateNormal(real(2,1,4),real(3,4,2),pos(4)) OneHotCategorical(pos(3,4))
    MultivariateNormal(real(2,1,4),cov(3,4)) MultivariateNormal(real(3,4),scale_tril=tril(4))
    MultivariateNormal(real(4),precision_matrix=cov(3,4)) Wishart(4+pos(3),cov(3))
    OneHotCategoricalStraightThrough(logits=real(3,4)) Wishart(6+pos(),precision_matrix=cov(3,2))
    RelaxedOneHotCategorical(1+pos(),pos(3,4)) Wishart(4+pos(),scale_tril=tril(2))
    relaxed_categorical.ExpRelaxedCategorical(pos(),logits=real(3,4))
"""
COMBINED = """
    Independent(Normal(real(3,4),pos(4)),1) Independent(Bernoulli(unit(3)),0)
    Independent(Dirichlet(pos(3,2,4)),1)
    MixtureSameFamily(Categorical(pos(3,4)),Normal(real(3,4),pos(4)))
    MixtureSameFamily(Categorical(logits=real(4)),Independent(Laplace(real(4,2),pos(2)),1))
    TransformedDistribution(Normal(real(3),unit()),TanhTransform(cache_size=1))
    TransformedDistribution(Normal(real(),pos()),[SigmoidTransform(),AffineTransform(1,real(3))])
    TransformedDistribution(Normal(real(3,4),1),AffineTransform(real(4),pos(4),event_dim=1))
    TransformedDistribution(Dirichlet(pos(3,4)),[ExpTransform().inv,ReshapeTransform([4],[2,2])])
    TransformedDistribution(Exponential(pos(3)),[])
"""
DISTRIBUTIONS = UNIVARIATE + MULTIVARIATE + COMBINED


class Maker:
    """Evaluates expressions. Their random parameters are leaves, alike in both libraries."""

    def __init__(self, torch, dtype="float64"):
        self.torch, self.dtype = torch, getattr(torch, dtype)
        self.rng, self.leaves = np.random.default_rng(5), []

    def __call__(self, expression, **others):
        makers = ("real", "pos", "unit", "tril", "cov", "const")
        names = {name: getattr(self, name) for name in makers}
        names |= {"torch": self.torch, "inf": math.inf, "nan": math.nan, **others}
        return eval(expression, vars(self.torch.distributions) | names)

    def const(self, *values):
        return self.torch.tensor(values, dtype=self.dtype)

    def between(self, low, high, shape):
        values = self.rng.uniform(low, high, shape).tolist()
        self.leaves.append(self.torch.tensor(values, dtype=self.dtype, requires_grad=True))
        return self.leaves[-1]

    def real(self, *shape):
        return self.between(-2, 2, shape)

    def pos(self, *shape):
        return self.between(0.5, 4, shape)

    def unit(self, *shape):
        return self.between(0.1, 0.9, shape)

    def tril(self, *shape):
        return self.real(*shape, shape[-1]).tril(-1) / 2 + (1 + self.unit(*shape)).diag_embed()

    def cov(self, *shape):
        factor = self.tril(*shape)
        return factor @ factor.mT

    def with_gradients(self, result):
        """`result`, and the gradients of a weighted sum of its finite elements."""
        if not result.requires_grad or not result.isfinite().all():
            return [result.detach()]
        weights = self.torch.arange(1, 1 + result.numel()).view(result.shape) / result.numel()
        total = (result * weights).sum()
        grad = self.torch.autograd.grad
        return [result, *grad(total, self.leaves, retain_graph=True, materialize_grads=True)]


def attempt(function, *args):
    """What the call returns, or the type of the error that it raises."""
    try:
        return function(*args)
    except (NotImplementedError, ValueError, TypeError, AssertionError, RuntimeError) as error:
        return type(error)


def assert_close(ours, theirs, tolerance, where=""):
    if isinstance(theirs, list):
        assert isinstance(ours, list), f"{where}: {ours}"
        for position, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_close(*pair, tolerance, f"{where}[{position}]")
    elif hasattr(theirs, "tolist"):
        assert isinstance(ours, glasstorch.Tensor), f"{where}: {ours}"
        assert (ours.shape, str(ours.dtype)) == (theirs.shape, str(theirs.dtype)), where
        values = (np.array(each.tolist(), dtype=float) for each in (ours, theirs))
        np.testing.assert_allclose(*values, tolerance, tolerance, err_msg=where)
    else:
        assert ours == theirs, where
