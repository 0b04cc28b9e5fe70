"""Kullback-Leibler divergences between different families of single real numbers.

KL(p || q) is -entropy(p) - E[log q(x)], for x from p. The log-density of each q here is linear in a
few functions of x. So what is written down is the means of those functions under each p, and one
formula for each q, rather than one for each pair.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions._formulas import log_beta
from glasstorch.distributions._parametric import Parametric
from glasstorch.distributions.beta import Beta
from glasstorch.distributions.continuous_bernoulli import ContinuousBernoulli
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.exponential import Exponential
from glasstorch.distributions.gamma import Gamma
from glasstorch.distributions.gumbel import Gumbel
from glasstorch.distributions.laplace import Laplace
from glasstorch.distributions.normal import LOG_SQRT_TAU, Normal
from glasstorch.distributions.pareto import Pareto
from glasstorch.distributions.uniform import Uniform
from glasstorch.distributions.utils import euler_constant


def _mean_log(p: Any) -> Tensor:
    """E[log x]"""
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    if isinstance(p, Exponential):
        return -euler_constant - p.rate.log()
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return _mean_log_between(p.low, p.high)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _log_mean_decay(p: Exponential | Gamma | Normal | Gumbel | Uniform, rate: Tensor) -> Tensor:
    """log E[exp(-rate x)]"""
    if isinstance(p, Exponential):
        return -(rate / p.rate).log1p()
    if isinstance(p, Gamma):
        return -p.concentration * (rate / p.rate).log1p()
    if isinstance(p, Normal):
        return (rate * p.scale).square() / 2 - rate * p.loc
    if isinstance(p, Gumbel):
        return (1 + rate * p.scale).lgamma() - rate * p.loc
    width = rate * (p.high - p.low)
    return (-(-width).expm1() / width).log() - rate * p.low


# Each of these is -E[log q(x)].


def _to_normal(p: Distribution, q: Normal) -> Tensor:
    mean_square = p.variance + (p.mean - q.loc).square()
    return mean_square / (2 * q.scale.square()) + q.scale.log() + LOG_SQRT_TAU


def _to_exponential(p: Distribution, q: Exponential) -> Tensor:
    return q.rate * p.mean - q.rate.log()


def _to_gamma(p: Distribution, q: Gamma) -> Tensor:
    log_area = q.concentration.lgamma() - q.concentration * q.rate.log()
    return q.rate * p.mean - (q.concentration - 1) * _mean_log(p) + log_area


def _to_gumbel(p: Any, q: Gumbel) -> Tensor:
    decay = (_log_mean_decay(p, 1 / q.scale) + q.loc / q.scale).exp()
    offset: Tensor = (p.mean - q.loc) / q.scale
    return offset + decay + q.scale.log()


def _to_pareto(p: Distribution, q: Pareto) -> Tensor:
    return (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()


def _to_uniform(p: Distribution, q: Uniform) -> Tensor:
    return (q.high - q.low).log()


def _to_continuous_bernoulli(p: Distribution, q: ContinuousBernoulli) -> Tensor:
    return q._log_normalizer(q.logits) - q.logits * p.mean


def _uniform_to_beta(p: Uniform, q: Beta) -> Tensor:
    heads = (q.concentration1 - 1) * _mean_log_between(p.low, p.high)
    tails = (q.concentration0 - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    return log_beta(q.concentration1, q.concentration0) - heads - tails


def _normal_to_laplace(p: Normal, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    folded = gap * gap.erf() + (-gap.square()).exp() / math.sqrt(math.pi)
    return math.sqrt(2) * p.scale * folded / q.scale + (2 * q.scale).log()


def _ends(distribution: Distribution) -> tuple[Any, Any]:
    support = distribution.support
    return getattr(support, "lower_bound", -math.inf), getattr(support, "upper_bound", math.inf)


def _divergence(
    entropy: Callable[[Any], Tensor],
    cross_entropy: Callable[[Any, Any], Tensor],
    p: Distribution,
    q: Distribution,
) -> Tensor:
    (p_low, p_high), (q_low, q_high) = _ends(p), _ends(q)
    finite = cross_entropy(p, q) - entropy(p)
    overhangs = glasstorch.as_tensor((p_low < q_low) | (p_high > q_high), device=finite.device)
    return finite.masked_fill(overhangs, math.inf)


def _infinite(p: Parametric, q: Parametric) -> Tensor:
    shape = glasstorch.broadcast_shapes(p.batch_shape, q.batch_shape)
    parameter: Tensor = getattr(p, p._kept[0])
    return parameter.new_full(shape, math.inf)


_CROSS_ENTROPIES: dict[type, tuple[Callable[[Any, Any], Tensor], list[type[Distribution]]]] = {
    Normal: (
        _to_normal,
        [Beta, ContinuousBernoulli, Exponential, Gamma, Gumbel, Laplace, Pareto, Uniform],
    ),
    Exponential: (_to_exponential, [Beta, ContinuousBernoulli, Gamma, Pareto, Uniform]),
    Gamma: (_to_gamma, [Beta, Exponential, Pareto, Uniform]),
    Gumbel: (_to_gumbel, [Exponential, Gamma, Gumbel, Normal, Uniform]),
    Pareto: (_to_pareto, [Pareto, Uniform]),
    Uniform: (_to_uniform, [Beta, ContinuousBernoulli, Uniform]),
    ContinuousBernoulli: (_to_continuous_bernoulli, [Beta, ContinuousBernoulli, Uniform]),
    Beta: (_uniform_to_beta, [Uniform]),
    Laplace: (_normal_to_laplace, [Normal]),
}

# Whatever their parameters, each of the first families reaches beyond each of the second.
_BOUNDED: list[type] = [Beta, ContinuousBernoulli, Uniform]
_OVERHANGS: list[tuple[list[type], list[type]]] = [
    ([Gumbel, Laplace, Normal], [*_BOUNDED, Exponential, Gamma, Pareto]),
    ([Exponential, Gamma, Pareto], _BOUNDED),
    ([Beta, ContinuousBernoulli, Exponential, Gamma], [Pareto]),
]

CROSS_RULES: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {
    **{(p, q): _infinite for wide, narrow in _OVERHANGS for p in wide for q in narrow},
    **{
        # The family's own entropy, since subclasses often redefine it as a sum over the batch.
        (p, q): functools.partial(_divergence, p.entropy, cross_entropy)
        for q, (cross_entropy, sources) in _CROSS_ENTROPIES.items()
        for p in sources
    },
}
