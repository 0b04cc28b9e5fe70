"""Probability distributions, with differentiable densities and, where it can be done, draws.

`distribution.py` is the interface, and `_parametric.py` what the built-in distributions share.
"""

from glasstorch.distributions import constraints, transforms, utils
from glasstorch.distributions.bernoulli import Bernoulli
from glasstorch.distributions.beta import Beta
from glasstorch.distributions.binomial import Binomial
from glasstorch.distributions.categorical import Categorical
from glasstorch.distributions.cauchy import Cauchy
from glasstorch.distributions.chi2 import Chi2
from glasstorch.distributions.constraint_registry import biject_to, transform_to
from glasstorch.distributions.continuous_bernoulli import ContinuousBernoulli
from glasstorch.distributions.dirichlet import Dirichlet
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.exponential import Exponential
from glasstorch.distributions.fishersnedecor import FisherSnedecor
from glasstorch.distributions.gamma import Gamma
from glasstorch.distributions.generalized_pareto import GeneralizedPareto
from glasstorch.distributions.geometric import Geometric
from glasstorch.distributions.gumbel import Gumbel
from glasstorch.distributions.half_cauchy import HalfCauchy
from glasstorch.distributions.half_normal import HalfNormal
from glasstorch.distributions.independent import Independent
from glasstorch.distributions.inverse_gamma import InverseGamma
from glasstorch.distributions.kl import kl_divergence, register_kl
from glasstorch.distributions.kumaraswamy import Kumaraswamy
from glasstorch.distributions.laplace import Laplace
from glasstorch.distributions.lkj_cholesky import LKJCholesky
from glasstorch.distributions.log_normal import LogNormal
from glasstorch.distributions.logistic_normal import LogisticNormal
from glasstorch.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from glasstorch.distributions.mixture_same_family import MixtureSameFamily
from glasstorch.distributions.multinomial import Multinomial
from glasstorch.distributions.multivariate_normal import MultivariateNormal
from glasstorch.distributions.negative_binomial import NegativeBinomial
from glasstorch.distributions.normal import Normal
from glasstorch.distributions.one_hot_categorical import (
    OneHotCategorical,
    OneHotCategoricalStraightThrough,
)
from glasstorch.distributions.pareto import Pareto
from glasstorch.distributions.poisson import Poisson
from glasstorch.distributions.relaxed_bernoulli import RelaxedBernoulli
from glasstorch.distributions.relaxed_categorical import RelaxedOneHotCategorical
from glasstorch.distributions.studentT import StudentT
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.transforms import *
from glasstorch.distributions.uniform import Uniform
from glasstorch.distributions.von_mises import VonMises
from glasstorch.distributions.weibull import Weibull
from glasstorch.distributions.wishart import Wishart

__all__ = [
    "Bernoulli", "Beta", "Binomial", "Categorical", "Cauchy", "Chi2", "ContinuousBernoulli",
    "Dirichlet", "Distribution", "Exponential", "ExponentialFamily", "FisherSnedecor", "Gamma",
    "GeneralizedPareto", "Geometric", "Gumbel", "HalfCauchy", "HalfNormal", "Independent",
    "InverseGamma", "Kumaraswamy", "LKJCholesky", "Laplace", "LogNormal", "LogisticNormal",
    "LowRankMultivariateNormal", "MixtureSameFamily", "Multinomial", "MultivariateNormal",
    "NegativeBinomial", "Normal", "OneHotCategorical", "OneHotCategoricalStraightThrough", "Pareto",
    "Poisson", "RelaxedBernoulli", "RelaxedOneHotCategorical", "StudentT",
    "TransformedDistribution", "Uniform", "VonMises", "Weibull", "Wishart", "biject_to",
    "kl_divergence", "register_kl", "transform_to",
]  # fmt: skip
__all__ += transforms.__all__
