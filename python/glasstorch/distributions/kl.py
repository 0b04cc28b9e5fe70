"""Kullback-Leibler divergences, found by the types of the two distributions."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from glasstorch import Tensor
from glasstorch.distributions._divergences import RULES
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.exp_family import ExponentialFamily
from glasstorch.distributions.independent import Independent
from glasstorch.distributions.transformed_distribution import TransformedDistribution
from glasstorch.distributions.utils import _sum_rightmost

__all__ = ["kl_divergence", "register_kl"]

Rule = TypeVar("Rule", bound=Callable[[Any, Any], Tensor])

_KL_REGISTRY: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = dict(RULES)


def register_kl(type_p: type, type_q: type) -> Callable[[Rule], Rule]:
    """A decorator that makes `rule(p, q)` the divergence for these types and their subclasses."""
    if not isinstance(type_p, type) or not isinstance(type_q, type):
        raise TypeError(f"expected two subclasses of Distribution, but got {type_p} and {type_q}")

    def register(rule: Rule) -> Rule:
        _KL_REGISTRY[type_p, type_q] = rule
        _dispatch_kl.cache_clear()
        return rule

    return register


@functools.cache
def _dispatch_kl(type_p: type, type_q: type) -> Callable[[Any, Any], Tensor]:
    """The rule whose types are nearest to these in their orders of inheritance."""
    fitting = [
        (depth_p, depth_q)
        for depth_p, base_p in enumerate(type_p.__mro__)
        for depth_q, base_q in enumerate(type_q.__mro__)
        if (base_p, base_q) in _KL_REGISTRY
    ]
    if not fitting:
        raise NotImplementedError(
            f"No KL(p || q) is implemented for p type {type_p.__name__} "
            f"and q type {type_q.__name__}"
        )
    by_p, by_q = min(fitting), min(fitting, key=lambda depths: depths[::-1])
    rule, rival = (_KL_REGISTRY[type_p.__mro__[i], type_q.__mro__[j]] for i, j in (by_p, by_q))
    if rule is not rival:
        warnings.warn(
            f"Ambiguous kl_divergence({type_p.__name__}, {type_q.__name__}): two rules fit equally "
            "well. Use register_kl for this very pair",
            RuntimeWarning,
            stacklevel=3,
        )
    return rule


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean under `p` of log p(x) - log q(x), for each distribution of the batch."""
    kinds: tuple[type, type] = type(p), type(q)
    return _dispatch_kl(*kinds)(p, q)


def _check_comparable(holds: bool, what: str) -> None:
    if not holds:
        raise NotImplementedError(f"KL(p || q) is implemented only where they have the same {what}")


@register_kl(Independent, Independent)
def _between_blocks(p: Independent[Any], q: Independent[Any]) -> Tensor:
    rank = p.reinterpreted_batch_ndims
    _check_comparable(rank == q.reinterpreted_batch_ndims, "reinterpreted_batch_ndims")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), rank)


@register_kl(TransformedDistribution, TransformedDistribution)
def _between_transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    _check_comparable(p.transforms == q.transforms, "transforms")
    _check_comparable(p.event_shape == q.event_shape, "event_shape")
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(ExponentialFamily, ExponentialFamily)
def _within_a_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    _check_comparable(type(p) is type(q), "exponential family")
    ours, theirs = p._natural_params, q._natural_params
    gaps = [own - other for own, other in zip(ours, theirs, strict=True)]
    return p._mean_statistic(gaps) + q._log_normalizer(*theirs) - p._log_normalizer(*ours)
