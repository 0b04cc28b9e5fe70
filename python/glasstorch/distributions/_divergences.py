"""The Kullback-Leibler divergences within each family of distributions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions._chances import Chances, Choices
from glasstorch.distributions._cross_entropy import CROSS_RULES
from glasstorch.distributions._matrices import Gaussian
from glasstorch.distributions.bernoulli import Bernoulli
from glasstorch.distributions.beta import Beta
from glasstorch.distributions.binomial import Binomial
from glasstorch.distributions.categorical import Categorical
from glasstorch.distributions.cauchy import Cauchy
from glasstorch.distributions.dirichlet import Dirichlet
from glasstorch.distributions.exponential import Exponential
from glasstorch.distributions.gamma import Gamma
from glasstorch.distributions.geometric import Geometric
from glasstorch.distributions.half_normal import HalfNormal
from glasstorch.distributions.laplace import Laplace
from glasstorch.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from glasstorch.distributions.multivariate_normal import MultivariateNormal
from glasstorch.distributions.normal import Normal
from glasstorch.distributions.one_hot_categorical import OneHotCategorical
from glasstorch.distributions.poisson import Poisson
from glasstorch.nn.functional import logsigmoid


def _outcomes(ours: Tensor, theirs: Tensor, log_ratio: Tensor) -> Tensor:
    """Each outcome's part of the sum. One that p rules out adds nothing, whatever q says of it."""
    counted = log_ratio.masked_fill((ours == 0) | (theirs == 0), 0)
    return (ours * counted).masked_fill((theirs == 0) & (ours != 0), math.inf)


def _trials(p: Chances, q: Chances) -> Tensor:
    successes = _outcomes(p.probs, q.probs, logsigmoid(p.logits) - logsigmoid(q.logits))
    failures = _outcomes(_failing(p), _failing(q), logsigmoid(-p.logits) - logsigmoid(-q.logits))
    return successes + failures


def _failing(trial: Chances) -> Tensor:
    return (-trial.logits).sigmoid() if trial._is_logits else 1 - trial.probs


def _choices(p: Choices, q: Choices) -> Tensor:
    return _outcomes(p.probs, q.probs, p.logits - q.logits).sum(-1)


def _binomials(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError("KL between Binomials needs p.total_count >= q.total_count")
    return (p.total_count * _trials(p, q)).masked_fill(p.total_count > q.total_count, math.inf)


def _geometrics(p: Geometric, q: Geometric) -> Tensor:
    return _trials(p, q) / p.probs


def _poissons(p: Poisson, q: Poisson) -> Tensor:
    return p.rate.xlogy(p.rate) - p.rate.xlogy(q.rate) + q.rate - p.rate


def _normals(p: Normal, q: Normal) -> Tensor:
    ratio, gap = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return (ratio.square() + gap.square() - 1) / 2 - ratio.log()


def _half_normals(p: HalfNormal, q: HalfNormal) -> Tensor:
    return _normals(p.base_dist, q.base_dist)


def _cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    # Chyzak and Nielsen (2019).
    distance = (p.loc - q.loc).square() + (p.scale - q.scale).square()
    return (distance / (4 * p.scale * q.scale)).log1p()


def _laplaces(p: Laplace, q: Laplace) -> Tensor:
    ratio, gap = p.scale / q.scale, (p.loc - q.loc).abs()
    return ratio * (-gap / p.scale).exp() + gap / q.scale - 1 - ratio.log()


def _exponentials(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - 1 - ratio.log()


def _gammas(p: Gamma, q: Gamma) -> Tensor:
    ours, theirs, ratio = p.concentration, q.concentration, q.rate / p.rate
    shapes = theirs.lgamma() - ours.lgamma() + (ours - theirs) * ours.digamma()
    return shapes + ours * (ratio - 1) - theirs * ratio.log()


def _dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    areas = q._log_normalizer(q.concentration) - p._log_normalizer(p.concentration)
    return areas + ((p.concentration - q.concentration) * p._mean_log()).sum(-1)


def _betas(p: Beta, q: Beta) -> Tensor:
    return _dirichlets(p._dirichlet, q._dirichlet)


def _gaussians(p: Gaussian, q: Gaussian) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"the event shapes {p.event_shape} and {q.event_shape} differ")
    distance = p._mean_squared_distance(q) + q._squared_distance((p.loc - q.loc).unsqueeze(-1))
    return (distance - p.event_shape[0]) / 2 + q._half_log_det() - p._half_log_det()


def _bernoulli_to_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs * q.rate.log() - p._trial_entropy()


def _poisson_to_bounded(p: Poisson, q: Chances) -> Tensor:
    return glasstorch.full_like(p.rate + q._param, math.inf).detach()


_GAUSSIANS = (MultivariateNormal, LowRankMultivariateNormal)
_WITHIN: dict[type, Callable[[Any, Any], Tensor]] = {
    Bernoulli: _trials,
    Beta: _betas,
    Binomial: _binomials,
    Categorical: _choices,
    Cauchy: _cauchys,
    Dirichlet: _dirichlets,
    Exponential: _exponentials,
    Gamma: _gammas,
    Geometric: _geometrics,
    HalfNormal: _half_normals,
    Laplace: _laplaces,
    Normal: _normals,
    OneHotCategorical: _choices,
    Poisson: _poissons,
}
RULES: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {
    **CROSS_RULES,
    **{(family, family): rule for family, rule in _WITHIN.items()},
    **{(first, second): _gaussians for first in _GAUSSIANS for second in _GAUSSIANS},
    (Bernoulli, Poisson): _bernoulli_to_poisson,
    (Poisson, Bernoulli): _poisson_to_bounded,
    (Poisson, Binomial): _poisson_to_bounded,
}
