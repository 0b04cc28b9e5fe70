"""The distribution of a function of another distribution's samples."""

from __future__ import annotations

from typing import Any

import glasstorch
from glasstorch import Size, Tensor
from glasstorch.distributions import constraints
from glasstorch.distributions._parametric import Parametric, validated
from glasstorch.distributions.distribution import Distribution
from glasstorch.distributions.independent import Independent
from glasstorch.distributions.transforms import ComposeTransform, Transform
from glasstorch.distributions.transforms.combined import event_ranks, log_jacobians, with_rank
from glasstorch.distributions.utils import Shape

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Parametric):
    """The distribution of the draws of `base_distribution`, passed through `transforms` in turn.

    Where a transform takes events of a higher rank, batch dimensions become event dimensions.
    """

    arg_constraints: Any = {}

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        steps = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(steps, list) or not all(isinstance(step, Transform) for step in steps):
            raise ValueError(f"transforms must be a Transform or a list of them, not {transforms}")
        base, chain = base_distribution, ComposeTransform(steps)
        base_rank, base_shape = len(base.event_shape), base.batch_shape + base.event_shape
        ranks = event_ranks(steps, at_least=base_rank)
        if len(base_shape) < ranks[0]:
            raise ValueError(
                f"the transforms take events of {ranks[0]} dimensions, but the base "
                f"distribution's samples have shape {list(base_shape)}"
            )
        shape = chain.forward_shape(base_shape)
        # A transform's parameters may broadcast a draw, and each copy should be a draw of its own.
        needed = tuple(chain.inverse_shape(shape))
        if needed != base_shape:
            base = base.expand(needed[: len(needed) - base_rank])
        if ranks[0] > base_rank:
            base = Independent(base, ranks[0] - base_rank)
        self.base_dist: Any = base
        self.transforms = steps
        batch_rank = len(shape) - ranks[-1]
        super().__init__(shape[:batch_rank], shape[batch_rank:], validate_args=validate_args)

    def _expanded_parts(self, batch_shape: Size) -> dict[str, Distribution]:
        shape = ComposeTransform(self.transforms).inverse_shape(batch_shape + self.event_shape)
        base_batch = shape[: len(shape) - len(self.base_dist.event_shape)]
        return {"base_dist": self.base_dist.expand(base_batch)}

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Any:
        if not self.transforms:
            return self.base_dist.support
        return with_rank(self.transforms[-1].codomain, len(self.event_shape))

    has_rsample = property(lambda self: self.base_dist.has_rsample)

    def _forward(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def _path_to(self, value: Tensor) -> list[Tensor]:
        """The base distribution's value that leads to `value`, and each step on the way."""
        path = [value]
        for transform in reversed(self.transforms):
            path.insert(0, transform.inv(path[0]))
        return path

    def _monotonize_cdf(self, value: Tensor) -> Tensor:
        """Turn a probability into its complement where the transforms reverse the order."""
        sign = ComposeTransform(self.transforms).sign
        return value if isinstance(sign, int) and sign == 1 else (value - 0.5) * sign + 0.5

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with glasstorch.no_grad():
            return self._forward(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    @validated
    def log_prob(self, value: Tensor) -> Tensor:
        path = self._path_to(value)
        density: Tensor = self.base_dist.log_prob(path[0])
        for stretch in log_jacobians(self.transforms, path, len(self.base_dist.event_shape)):
            density = density - stretch
        return density

    def cdf(self, value: Tensor) -> Tensor:
        origin = self._path_to(value)[0]
        if self._validate_args:
            self.base_dist._validate_sample(origin)
        return self._monotonize_cdf(self.base_dist.cdf(origin))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forward(self.base_dist.icdf(self._monotonize_cdf(value)))
