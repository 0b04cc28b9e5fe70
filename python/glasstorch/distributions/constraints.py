"""Sets of values: where a parameter may lie, and where a distribution's samples do."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import glasstorch
from glasstorch import Tensor, linalg

__all__ = [
    "Constraint", "MixtureSameFamilyConstraint", "boolean", "cat", "corr_cholesky", "dependent",
    "dependent_property", "greater_than", "greater_than_eq", "half_open_interval", "independent",
    "integer_interval", "interval", "is_dependent", "less_than", "lower_cholesky",
    "lower_triangular", "multinomial", "nonnegative", "nonnegative_integer", "one_hot", "positive",
    "positive_definite", "positive_integer", "positive_semidefinite", "real", "real_vector",
    "simplex", "square", "stack", "symmetric", "unit_interval",
]  # fmt: skip


class Constraint:
    """A set of values. One value takes up the last `event_dim` dimensions of a tensor."""

    is_discrete: Any = False
    event_dim: Any = 0
    _shown: ClassVar[tuple[str, ...]] = ()

    def check(self, value: Tensor) -> Tensor:
        """For each value in the tensor, whether it is in the set."""
        raise NotImplementedError(f"{type(self).__name__} does not define check")

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)}" for name in self._shown)
        return f"{type(self).__name__.removeprefix('_')}({fields})"


def _all_rightmost(holds: Tensor, count: int) -> Tensor:
    return holds.flatten(-count).all(-1) if count else holds


# Sets that are known only once there is a distribution to ask.


class _Dependent(Constraint):
    """Stands for a set that depends on other values. It may still know its kind and its rank."""

    def __init__(self, *, is_discrete: Any = NotImplemented, event_dim: Any = NotImplemented):
        self._is_discrete, self._event_dim = is_discrete, event_dim

    def _known(self, name: str) -> Any:
        fact = getattr(self, f"_{name}")
        if fact is NotImplemented:
            raise NotImplementedError(f".{name} cannot be determined statically")
        return fact

    is_discrete = property(lambda self: self._known("is_discrete"))
    event_dim = property(lambda self: self._known("event_dim"))

    def _facts(self) -> dict[str, Any]:
        return {"is_discrete": self._is_discrete, "event_dim": self._event_dim}

    def __call__(self, **facts: Any) -> Any:
        return _Dependent(**self._facts() | facts)

    def check(self, value: Tensor) -> Tensor:
        raise ValueError("a dependent constraint cannot be checked")


class _DependentProperty(property, _Dependent):
    """A decorator: a property on an instance, and a dependent constraint on its class."""

    def __init__(self, fn: Callable[[Any], Any] | None = None, **facts: Any) -> None:
        property.__init__(self, fn)
        _Dependent.__init__(self, **facts)

    def __call__(self, fn: Callable[[Any], Any]) -> Any:  # type: ignore[override]
        return _DependentProperty(fn, **self._facts())


def is_dependent(constraint: Constraint) -> bool:
    """Whether the set depends on other values, so that it cannot be checked."""
    return isinstance(constraint, _Dependent)


# Sets of numbers.


class _Real(Constraint):
    def check(self, value: Tensor) -> Tensor:
        return value == value  # only NaN fails


class _Boolean(Constraint):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value == 0) | (value == 1)


class _BoundedBelow(Constraint):
    _shown = ("lower_bound",)

    def __init__(self, lower_bound: Tensor | float) -> None:
        self.lower_bound = lower_bound


class _BoundedAbove(Constraint):
    _shown: ClassVar[tuple[str, ...]] = ("upper_bound",)

    def __init__(self, upper_bound: Tensor | float) -> None:
        self.upper_bound = upper_bound


class _Bounded(Constraint):
    _shown = ("lower_bound", "upper_bound")

    def __init__(self, lower_bound: Tensor | float, upper_bound: Tensor | float) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound


class _GreaterThan(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value > self.lower_bound


class _GreaterThanEq(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value >= self.lower_bound


class _LessThan(_BoundedAbove):
    def check(self, value: Tensor) -> Tensor:
        return value < self.upper_bound


class _Interval(_Bounded):
    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound)


class _HalfOpenInterval(_Bounded):
    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value < self.upper_bound)


class _IntegerGreaterThan(_BoundedBelow):
    """Despite the name, the bound is in the set."""

    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value % 1 == 0)


class _IntegerInterval(_Bounded):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound) & (value % 1 == 0)


# Sets of vectors.


class _OneHot(Constraint):
    is_discrete, event_dim = True, 1

    def check(self, value: Tensor) -> Tensor:
        return boolean.check(value).all(-1) & (value.sum(-1) == 1)


class _Simplex(Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < 1e-6)


class _Multinomial(_BoundedAbove):
    """Counts whose total is at most the bound."""

    is_discrete, event_dim, _shown = True, 1, ()

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & (value.sum(-1) <= self.upper_bound)


# Sets of matrices.


class _LowerTriangular(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return _all_rightmost(value == value.tril(), 2)


class _LowerCholesky(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        return lower_triangular.check(value) & (value.diagonal(0, -2, -1) > 0).all(-1)


class _CorrCholesky(Constraint):
    """The Cholesky factors of correlation matrices, whose rows have length 1."""

    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        slack = 10 * value.shape[-1] * glasstorch.finfo(value.dtype).eps
        lengths = value.detach().square().sum(-1).sqrt()
        return lower_cholesky.check(value) & ((lengths - 1).abs() <= slack).all(-1)


class _Square(Constraint):
    event_dim = 2

    def check(self, value: Tensor) -> Tensor:
        *batch, rows, columns = value.shape
        return value.new_full(batch, rows == columns, dtype=glasstorch.bool)


class _Symmetric(_Square):
    def check(self, value: Tensor) -> Tensor:
        if value.shape[-2] != value.shape[-1]:
            return super().check(value)
        return _all_rightmost(value.isclose(value.mT, atol=1e-6), 2)


class _PositiveSemidefinite(_Symmetric):
    def check(self, value: Tensor) -> Tensor:
        holds = super().check(value)
        if value.shape[-2] != value.shape[-1]:
            return holds
        sound = value.detach().masked_fill(~holds[..., None, None], 0)
        return holds & (linalg.eigvalsh(sound) >= 0).all(-1)


class _PositiveDefinite(_Symmetric):
    def check(self, value: Tensor) -> Tensor:
        holds = super().check(value)
        if value.shape[-2] != value.shape[-1]:
            return holds
        failures: Tensor = linalg.cholesky_ex(value.detach())[1]
        return holds & (failures == 0)


# Sets made of other sets.


class _Wrapper(Constraint):
    _extra_dims = 0

    def __init__(self, base_constraint: Constraint) -> None:
        if not isinstance(base_constraint, Constraint):
            raise AssertionError(f"expected a Constraint, not a {type(base_constraint).__name__}")
        self.base_constraint = base_constraint

    is_discrete = property(lambda self: self.base_constraint.is_discrete)
    event_dim = property(lambda self: self.base_constraint.event_dim + self._extra_dims)

    def _check_rank(self, value: Tensor) -> None:
        if value.dim() < self.event_dim:
            raise ValueError(f"Expected value.dim() >= {self.event_dim} but got {value.dim()}")


class _IndependentConstraint(_Wrapper):
    """Blocks of values, over further dimensions, that are all in the base set."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        if not isinstance(reinterpreted_batch_ndims, int) or reinterpreted_batch_ndims < 0:
            raise AssertionError(f"expected a count of dimensions, not {reinterpreted_batch_ndims}")
        super().__init__(base_constraint)
        self.reinterpreted_batch_ndims = self._extra_dims = reinterpreted_batch_ndims

    def check(self, value: Tensor) -> Tensor:
        self._check_rank(value)
        return _all_rightmost(self.base_constraint.check(value), self._extra_dims)

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint}, {self._extra_dims})"


class MixtureSameFamilyConstraint(_Wrapper):
    """The values that every component of a mixture supports."""

    def check(self, value: Tensor) -> Tensor:
        self._check_rank(value)
        return self.base_constraint.check(value.unsqueeze(-1 - self.event_dim)).all(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamilyConstraint({self.base_constraint})"


class _Joined(Constraint):
    def __init__(self, cseq: Iterable[Constraint], dim: int = 0) -> None:
        self.cseq, self.dim = list(cseq), dim
        if not all(isinstance(each, Constraint) for each in self.cseq):
            raise AssertionError(f"expected only constraints, but got {self.cseq}")

    is_discrete = property(lambda self: any(each.is_discrete for each in self.cseq))

    def _check_each(self, pieces: Iterable[Tensor]) -> list[Tensor]:
        return [each.check(piece) for each, piece in zip(self.cseq, pieces, strict=False)]


class _Cat(_Joined):
    """Values that are joined along `dim` from pieces of these lengths, each in its own set."""

    def __init__(
        self, cseq: Iterable[Constraint], dim: int = 0, lengths: Iterable[int] | None = None
    ) -> None:
        super().__init__(cseq, dim)
        self.lengths = [1] * len(self.cseq) if lengths is None else list(lengths)
        if len(self.lengths) != len(self.cseq):
            raise AssertionError(f"got {len(self.cseq)} constraints but lengths {self.lengths}")

    event_dim = property(lambda self: max(each.event_dim for each in self.cseq))

    def check(self, value: Tensor) -> Tensor:
        return glasstorch.cat(self._check_each(value.split(self.lengths, self.dim)), self.dim)


class _Stack(_Joined):
    """Values whose slices along `dim` are each in their own set."""

    @property
    def event_dim(self) -> int:
        rank: int = max(each.event_dim for each in self.cseq)
        return rank + 1 if self.dim < -rank else rank

    def check(self, value: Tensor) -> Tensor:
        return glasstorch.stack(self._check_each(value.unbind(self.dim)), self.dim)


dependent = _Dependent()
dependent_property = _DependentProperty
independent = _IndependentConstraint
cat = _Cat
stack = _Stack
greater_than = _GreaterThan
greater_than_eq = _GreaterThanEq
less_than = _LessThan
interval = _Interval
half_open_interval = _HalfOpenInterval
integer_interval = _IntegerInterval
multinomial = _Multinomial

real = _Real()
positive = greater_than(0.0)
nonnegative = greater_than_eq(0.0)
unit_interval = interval(0.0, 1.0)
boolean = _Boolean()
nonnegative_integer = _IntegerGreaterThan(0)
positive_integer = _IntegerGreaterThan(1)

real_vector, one_hot, simplex = independent(real, 1), _OneHot(), _Simplex()

square, symmetric, lower_triangular = _Square(), _Symmetric(), _LowerTriangular()
positive_definite, positive_semidefinite = _PositiveDefinite(), _PositiveSemidefinite()
lower_cholesky, corr_cholesky = _LowerCholesky(), _CorrCholesky()
