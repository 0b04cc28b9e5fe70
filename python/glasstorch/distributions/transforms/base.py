"""The interface of a transform, with its cache and its inverse."""

from __future__ import annotations

import copy
import weakref
from typing import TYPE_CHECKING, Any, ClassVar, Self

from glasstorch import Tensor
from glasstorch.distributions.utils import Shape


class Transform:
    """A function from `domain` to `codomain`. A subclass defines `_call`, `_inverse` and the rest.

    With `cache_size=1` it remembers its last input and output, so that going back from that very
    output is exact, even where the inverse is unstable or unknown.
    """

    bijective: Any = False
    domain: Any
    codomain: Any
    # The attributes that decide equality. With None, a transform equals only itself.
    _compared: ClassVar[tuple[str, ...] | None] = None

    def __init__(self, cache_size: int = 0) -> None:
        self._reset(cache_size)
        super().__init__()

    def _reset(self, cache_size: int) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, not {cache_size}")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = None, None
        self._inv: Any = None

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """log |det dy/dx| for each event, where `y` is the transform of `x`."""
        raise NotImplementedError(f"{type(self).__name__} does not define log_abs_det_jacobian")

    def forward_shape(self, shape: Shape) -> Shape:
        """The shape of the output, for an input of this shape."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        """The shape of the input, for an output of this shape."""
        return shape

    if TYPE_CHECKING:  # a subclass gives either a class attribute or a property
        sign: Any
    else:

        @property
        def sign(self):
            """1 where a transform of single numbers rises, and -1 where it falls."""
            raise NotImplementedError(f"{type(self).__name__} does not define sign")

    @property
    def event_dim(self) -> int:
        """The number of last dimensions that are transformed together."""
        rank: int = self.domain.event_dim
        if rank != self.codomain.event_dim:
            raise ValueError("the two ranks differ: use .domain.event_dim or .codomain.event_dim")
        return rank

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        pair = self._cached_x_y
        if x is not pair[0]:
            pair = self._cached_x_y = x, self._call(x)
        y: Tensor = pair[1]
        return y

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        pair = self._cached_x_y
        if y is not pair[1]:
            pair = self._cached_x_y = self._inverse(y), y
        x: Tensor = pair[0]
        return x

    @property
    def inv(self) -> Transform:
        """The inverse transform, whose own `inv` is this one."""
        # The inverse holds us, so a strong reference back would keep cached tensors in a cycle.
        inverse: Transform | None = self._inv and self._inv()
        if inverse is None:
            inverse = self._make_inverse()
            self._inv = weakref.ref(inverse)
        return inverse

    def _make_inverse(self) -> Transform:
        return _InverseTransform(self)

    def with_cache(self, cache_size: int = 1) -> Self:
        """The same transform, with a cache of this size."""
        if cache_size == self._cache_size:
            return self
        twin = copy.copy(self)
        twin._reset(cache_size)
        twin._share_cache_size()
        return twin

    def _share_cache_size(self) -> None:
        """Give our cache size to the transforms that this one is made of."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_inv": None}

    def __eq__(self, other: object) -> bool:
        if self._compared is None or type(other) is not type(self):
            return self is other
        return all(_same(getattr(self, name), getattr(other, name)) for name in self._compared)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _same(one: Any, other: Any) -> bool:
    verdict = one == other
    return bool(verdict.all() if isinstance(verdict, Tensor) else verdict)


class _InverseTransform(Transform):
    """A transform run backwards. It shares the cache of the original."""

    _compared = ("_original",)

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._original = transform

    domain = property(lambda self: self._original.codomain)
    codomain = property(lambda self: self._original.domain)
    bijective = property(lambda self: self._original.bijective)
    sign = property(lambda self: self._original.sign)

    @property
    def inv(self) -> Transform:
        return self._original

    def __call__(self, x: Tensor) -> Tensor:
        return self._original._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._original.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Shape) -> Shape:
        return self._original.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._original.forward_shape(shape)

    def _share_cache_size(self) -> None:
        self._original = self._original.with_cache(self._cache_size)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._original})"
