"""Transforms that are made of other transforms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate

import glasstorch
from glasstorch import Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions.constraints import Constraint
from glasstorch.distributions.transforms.base import Transform
from glasstorch.distributions.utils import Shape, _sum_rightmost


def with_rank(constraint: Constraint, event_dim: int) -> Constraint:
    """`constraint`, applied to every element of events that have `event_dim` dimensions."""
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra > 0 else constraint


def event_ranks(parts: Sequence[Transform], at_least: int = 0) -> list[int]:
    """The rank of an event before, between and after `parts`: the least that suits them all."""
    changes = (part.codomain.event_dim - part.domain.event_dim for part in parts)
    gained = list(accumulate(changes, initial=0))
    needed = (part.domain.event_dim - gain for part, gain in zip(parts, gained, strict=False))
    first = max([at_least, *needed])
    return [first + gain for gain in gained]


def log_jacobians(
    parts: Sequence[Transform], points: Sequence[Tensor], rank: int = 0
) -> list[Tensor]:
    """Each part's log-Jacobian per event, where part i takes `points[i]` to `points[i + 1]`."""
    steps = zip(parts, points, points[1:], event_ranks(parts, rank), strict=False)
    return [
        _sum_rightmost(part.log_abs_det_jacobian(x, y), before - part.domain.event_dim)
        for part, x, y, before in steps
    ]


class ComposeTransform(Transform):
    """Applies `parts` one after another."""

    _compared = ("parts",)

    def __init__(self, parts: list[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = parts
        if cache_size:
            self._share_cache_size()

    def _share_cache_size(self) -> None:
        self.parts = [part.with_cache(self._cache_size) for part in self.parts]

    @constraints.dependent_property(is_discrete=False)
    def domain(self) -> Constraint:
        parts = self.parts
        return with_rank(parts[0].domain, event_ranks(parts)[0]) if parts else constraints.real

    @constraints.dependent_property(is_discrete=False)
    def codomain(self) -> Constraint:
        parts = self.parts
        return with_rank(parts[-1].codomain, event_ranks(parts)[-1]) if parts else constraints.real

    bijective = property(lambda self: all(part.bijective for part in self.parts))

    @property
    def sign(self) -> Tensor | int:
        product: Tensor | int = 1
        for part in self.parts:
            product = product * part.sign
        return product

    def _points(self, x: Tensor, parts: Sequence[Transform]) -> list[Tensor]:
        return list(accumulate(parts, lambda point, part: part(point), initial=x))

    def __call__(self, x: Tensor) -> Tensor:
        return self._points(x, self.parts)[-1]  # the parts have the caches

    def _make_inverse(self) -> Transform:
        inverse = ComposeTransform([part.inv for part in reversed(self.parts)])
        inverse._inv = lambda: self
        return inverse

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms = log_jacobians(self.parts, [*self._points(x, self.parts[:-1]), y])
        return sum(terms[1:], terms[0]) if terms else glasstorch.zeros_like(x)

    def forward_shape(self, shape: Shape) -> Shape:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        for part in reversed(self.parts):
            shape = part.inverse_shape(shape)
        return shape

    def __repr__(self) -> str:
        lines = ",\n    ".join(map(repr, self.parts))
        return f"{type(self).__name__}(\n    {lines}\n)"


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    """The same function, with more last dimensions counted as one event in its Jacobian."""

    _compared = ("base_transform", "reinterpreted_batch_ndims")

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.base_transform = base_transform
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self._share_cache_size()

    def _share_cache_size(self) -> None:
        self.base_transform = self.base_transform.with_cache(self._cache_size)

    @constraints.dependent_property(is_discrete=False)
    def domain(self) -> Constraint:
        return constraints.independent(self.base_transform.domain, self.reinterpreted_batch_ndims)

    @constraints.dependent_property(is_discrete=False)
    def codomain(self) -> Constraint:
        return constraints.independent(self.base_transform.codomain, self.reinterpreted_batch_ndims)

    bijective = property(lambda self: self.base_transform.bijective)
    sign = property(lambda self: self.base_transform.sign)

    def _call(self, x: Tensor) -> Tensor:
        return self.base_transform(_holding_events(x, self.domain))

    def _inverse(self, y: Tensor) -> Tensor:
        return self.base_transform.inv(_holding_events(y, self.codomain))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = self.base_transform.log_abs_det_jacobian(x, y)
        return _sum_rightmost(each, self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Shape) -> Shape:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform}, {self.reinterpreted_batch_ndims})"


def _holding_events(value: Tensor, constraint: Constraint) -> Tensor:
    if value.dim() < constraint.event_dim:
        raise ValueError(f"shape {list(value.shape)} has too few dimensions for {constraint}")
    return value


class _Piecewise(Transform):
    """Cuts a tensor along `dim`, and gives each piece to a transform of its own."""

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = list(tseq), dim
        if not all(isinstance(each, Transform) for each in self.transforms):
            raise AssertionError(f"expected only transforms, but got {self.transforms}")
        if cache_size:
            self._share_cache_size()

    def _share_cache_size(self) -> None:
        self.transforms = [each.with_cache(self._cache_size) for each in self.transforms]

    bijective = property(lambda self: all(each.bijective for each in self.transforms))

    def _cut(self, value: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def _join(self, pieces: Sequence[Tensor]) -> Tensor:
        raise NotImplementedError

    def _check_length(self, value: Tensor, length: int) -> None:
        if not -value.dim() <= self.dim < value.dim() or value.shape[self.dim] != length:
            raise AssertionError(
                f"expected size {length} in dimension {self.dim}, but got {list(value.shape)}"
            )

    def _call(self, x: Tensor) -> Tensor:
        pairs = zip(self.transforms, self._cut(x), strict=True)
        return self._join([each(piece) for each, piece in pairs])

    def _inverse(self, y: Tensor) -> Tensor:
        pairs = zip(self.transforms, self._cut(y), strict=True)
        return self._join([each.inv(piece) for each, piece in pairs])

    def _jacobians(self, x: Tensor, y: Tensor) -> list[Tensor]:
        steps = zip(self.transforms, self._cut(x), self._cut(y), strict=True)
        return [each.log_abs_det_jacobian(before, after) for each, before, after in steps]


class CatTransform(_Piecewise):
    """Applies each transform to its own stretch of dimension `dim`, of length 1 by default."""

    def __init__(
        self,
        tseq: Iterable[Transform],
        dim: int = 0,
        lengths: Iterable[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(self.transforms) if lengths is None else list(lengths)
        if len(self.lengths) != len(self.transforms):
            raise AssertionError(
                f"got {len(self.transforms)} transforms but lengths {self.lengths}"
            )
        self.length = sum(self.lengths)

    @constraints.dependent_property
    def domain(self) -> Constraint:
        return constraints.cat([each.domain for each in self.transforms], self.dim, self.lengths)

    @constraints.dependent_property
    def codomain(self) -> Constraint:
        return constraints.cat([each.codomain for each in self.transforms], self.dim, self.lengths)

    def _cut(self, value: Tensor) -> Sequence[Tensor]:
        self._check_length(value, self.length)
        return value.split(self.lengths, self.dim)

    def _join(self, pieces: Sequence[Tensor]) -> Tensor:
        return glasstorch.cat(pieces, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        rank = self.event_dim
        terms = [
            _sum_rightmost(term, rank - each.event_dim)
            for each, term in zip(self.transforms, self._jacobians(x, y), strict=True)
        ]
        dim = self.dim % x.dim()
        cuts_events = dim >= x.dim() - rank
        return sum(terms[1:], terms[0]) if cuts_events else glasstorch.cat(terms, dim)


class StackTransform(_Piecewise):
    """Applies each transform to its own slice along dimension `dim`."""

    @constraints.dependent_property
    def domain(self) -> Constraint:
        return constraints.stack([each.domain for each in self.transforms], self.dim)

    @constraints.dependent_property
    def codomain(self) -> Constraint:
        return constraints.stack([each.codomain for each in self.transforms], self.dim)

    def _cut(self, value: Tensor) -> Sequence[Tensor]:
        self._check_length(value, len(self.transforms))
        return value.unbind(self.dim)

    def _join(self, pieces: Sequence[Tensor]) -> Tensor:
        return glasstorch.stack(pieces, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self._join(self._jacobians(x, y))
