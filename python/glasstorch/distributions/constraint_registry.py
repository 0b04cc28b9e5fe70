"""Transforms from unconstrained numbers into a constrained set, found by the set's type.

`biject_to(constraint)` is a bijection with a Jacobian, as a sampler needs. `transform_to` may map
several inputs to one output, and is the simpler one to optimise through.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from glasstorch.distributions import constraints, transforms
from glasstorch.distributions.constraints import Constraint
from glasstorch.distributions.transforms import Transform

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]

Factory = Callable[[Any], Transform]


class ConstraintRegistry:
    """A table from types of constraint to functions that make a transform for one."""

    def __init__(self) -> None:
        self._registry: dict[type, Factory] = {}

    def register(self, constraint: Constraint | type, factory: Factory | None = None) -> Any:
        """Enter `factory` for a type of constraint, or for an instance's type. Also a decorator."""
        if factory is None:
            return lambda decorated: self.register(constraint, decorated)
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, Constraint):
            raise TypeError(f"expected a Constraint or a subclass of it, but got {constraint}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"Cannot transform {type(constraint).__name__} constraints")
        return self._registry[type(constraint)](constraint)


def _onto_half_line(end: Any, direction: int) -> Transform:
    shift = transforms.AffineTransform(end, direction)
    return transforms.ComposeTransform([transforms.ExpTransform(), shift])


def _onto_interval(interval: Any) -> Transform:
    low, high = interval.lower_bound, interval.upper_bound
    if all(isinstance(end, int | float) for end in (low, high)) and (low, high) == (0, 1):
        return transforms.SigmoidTransform()
    stretch = transforms.AffineTransform(low, high - low)
    return transforms.ComposeTransform([transforms.SigmoidTransform(), stretch])


def _registry_with(own: dict[Any, Factory]) -> ConstraintRegistry:
    registry = ConstraintRegistry()
    shared: dict[Any, Factory] = {
        constraints.real: lambda _: transforms.identity_transform,
        constraints.greater_than: lambda above: _onto_half_line(above.lower_bound, 1),
        constraints.greater_than_eq: lambda above: _onto_half_line(above.lower_bound, 1),
        constraints.less_than: lambda below: _onto_half_line(below.upper_bound, -1),
        constraints.interval: _onto_interval,
        constraints.half_open_interval: _onto_interval,
        constraints.corr_cholesky: lambda _: transforms.CorrCholeskyTransform(),
        constraints.independent: lambda block: transforms.IndependentTransform(
            registry(block.base_constraint), block.reinterpreted_batch_ndims
        ),
        constraints.cat: lambda joined: transforms.CatTransform(
            map(registry, joined.cseq), joined.dim, joined.lengths
        ),
        constraints.stack: lambda joined: transforms.StackTransform(
            map(registry, joined.cseq), joined.dim
        ),
    }
    for constraint, factory in (shared | own).items():
        registry.register(constraint, factory)
    return registry


biject_to = _registry_with({constraints.simplex: lambda _: transforms.StickBreakingTransform()})
transform_to = _registry_with(
    {
        constraints.simplex: lambda _: transforms.SoftmaxTransform(),
        constraints.lower_cholesky: lambda _: transforms.LowerCholeskyTransform(),
        constraints.positive_definite: lambda _: transforms.PositiveDefiniteTransform(),
        constraints.positive_semidefinite: lambda _: transforms.PositiveDefiniteTransform(),
    }
)
