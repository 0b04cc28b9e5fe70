"""A batch of distributions, seen as one distribution of whole blocks."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from glasstorch import Size, Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.transforms.combined import with_rank
from glasstorch.distributions.utils import Shape, _sum_rightmost

__all__ = ["Independent"]

Base = TypeVar("Base", bound=Distribution)


class Independent(Parametric, Generic[Base]):
    """Counts the last batch dimensions as part of the event, so `log_prob` sums over them."""

    arg_constraints: Any = {}

    def __init__(
        self,
        base_distribution: Base,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        batch, event = base_distribution.batch_shape, base_distribution.event_shape
        remaining = len(batch) - reinterpreted_batch_ndims
        if not 0 <= remaining <= len(batch):
            raise ValueError(
                f"cannot reinterpret {reinterpreted_batch_ndims} dimensions of batch shape {batch}"
            )
        self.base_dist = base_distribution
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        super().__init__(batch[:remaining], batch[remaining:] + event, validate_args=validate_args)

    def _expanded_parts(self, batch_shape: Size) -> dict[str, Distribution]:
        block = self.event_shape[: self.reinterpreted_batch_ndims]
        return {"base_dist": self.base_dist.expand(batch_shape + block)}

    @constraints.dependent_property
    def support(self) -> Any:
        each = self.base_dist.support
        return with_rank(each, each.event_dim + self.reinterpreted_batch_ndims)

    has_rsample = property(lambda self: self.base_dist.has_rsample)

    @property
    def has_enumerate_support(self) -> bool:
        return not self.reinterpreted_batch_ndims and self.base_dist.has_enumerate_support

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    @property
    def mode(self) -> Tensor:
        return self.base_dist.mode

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise NotImplementedError("the combinations of a block's values cannot be enumerated")
        return self.base_dist.enumerate_support(expand=expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
