"""Layers that take the arguments of their ordinary forms, less the first: the input's size."""

from __future__ import annotations

from typing import Any, ClassVar

from glasstorch import Tensor
from glasstorch.nn.modules import batchnorm, conv, instancenorm
from glasstorch.nn.modules.lazy import LazyModuleMixin
from glasstorch.nn.modules.linear import Linear
from glasstorch.nn.parameter import UninitializedBuffer, UninitializedParameter

__all__ = [
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
    "LazyConv1d",
    "LazyConv2d",
    "LazyConv3d",
    "LazyConvTranspose1d",
    "LazyConvTranspose2d",
    "LazyConvTranspose3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
    "LazyLinear",
]


class _LazyLayer(LazyModuleMixin):
    """Starts as the ordinary layer for an input of size 0, whose members then lose their shapes."""

    _size_name: ClassVar[str]
    """The attribute that holds the input's size."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for table, lazy in (
            (self._parameters, UninitializedParameter),
            (self._buffers, UninitializedBuffer),
        ):
            for name, member in table.items():
                if member is not None and member.dim() > 0:
                    table[name] = lazy(device=member.device, dtype=member.dtype)

    def _size_of(self, input: Tensor) -> int:
        raise NotImplementedError

    def _shape_of(self, name: str) -> tuple[int, ...]:
        raise NotImplementedError

    def reset_parameters(self) -> None:
        """Draw new starting values, if the input's size is known."""
        if getattr(self, self._size_name) and not self.has_uninitialized_params():
            super().reset_parameters()  # type: ignore[misc]

    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        """Fit the layer to `input`. Values that came from a state dict are kept."""
        setattr(self, self._size_name, self._size_of(input))
        if members := self._lazy_members():
            for name, member in members.items():
                member.materialize(self._shape_of(name))
            self.reset_parameters()


class LazyLinear(_LazyLayer, Linear):
    """A Linear that finds its own `in_features`."""

    cls_to_become = Linear
    _size_name = "in_features"

    def _size_of(self, input: Tensor) -> int:
        return input.size(-1)

    def _shape_of(self, name: str) -> tuple[int, ...]:
        return (self.out_features, self.in_features) if name == "weight" else (self.out_features,)


class _LazyConv(_LazyLayer):
    _size_name = "in_channels"

    def _size_of(self, input: Tensor) -> int:
        name, dims = type(self).__name__, len(self.kernel_size) + 1
        if input.dim() not in (dims, dims + 1):
            raise RuntimeError(
                f"{name}: Expected {dims}D (unbatched) or {dims + 1}D (batched) input, "
                f"but got shape {list(input.shape)}"
            )
        channels = input.size(-dims)
        if channels % self.groups:
            raise ValueError(
                f"{name}: in_channels ({channels}) must be divisible by groups ({self.groups})"
            )
        return channels

    def _shape_of(self, name: str) -> tuple[int, ...]:
        if name == "bias":
            return (self.out_channels,)
        if self.transposed:
            return self.in_channels, self.out_channels // self.groups, *self.kernel_size
        return self.out_channels, self.in_channels // self.groups, *self.kernel_size


class _LazyNormBase(_LazyLayer):
    _size_name = "num_features"

    def _size_of(self, input: Tensor) -> int:
        self._check_input_dim(input)
        return input.size(1)

    def _shape_of(self, name: str) -> tuple[int, ...]:
        return (self.num_features,)


class _LazyInstanceNorm(_LazyNormBase):
    """Unlike the ordinary layers, these have parameters and running statistics by default."""

    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, *args, **kwargs)

    def _size_of(self, input: Tensor) -> int:
        self._check_input_dim(input)
        return input.size(-int(self._input_dims[0]))


class LazyConv1d(_LazyConv, conv.Conv1d):
    """A Conv1d that finds its own `in_channels`."""

    cls_to_become = conv.Conv1d


class LazyConv2d(_LazyConv, conv.Conv2d):
    """A Conv2d that finds its own `in_channels`."""

    cls_to_become = conv.Conv2d


class LazyConv3d(_LazyConv, conv.Conv3d):
    """A Conv3d that finds its own `in_channels`."""

    cls_to_become = conv.Conv3d


class LazyConvTranspose1d(_LazyConv, conv.ConvTranspose1d):
    """A ConvTranspose1d that finds its own `in_channels`."""

    cls_to_become = conv.ConvTranspose1d


class LazyConvTranspose2d(_LazyConv, conv.ConvTranspose2d):
    """A ConvTranspose2d that finds its own `in_channels`."""

    cls_to_become = conv.ConvTranspose2d


class LazyConvTranspose3d(_LazyConv, conv.ConvTranspose3d):
    """A ConvTranspose3d that finds its own `in_channels`."""

    cls_to_become = conv.ConvTranspose3d


class LazyBatchNorm1d(_LazyNormBase, batchnorm.BatchNorm1d):
    """A BatchNorm1d that finds its own `num_features`."""

    cls_to_become = batchnorm.BatchNorm1d


class LazyBatchNorm2d(_LazyNormBase, batchnorm.BatchNorm2d):
    """A BatchNorm2d that finds its own `num_features`."""

    cls_to_become = batchnorm.BatchNorm2d


class LazyBatchNorm3d(_LazyNormBase, batchnorm.BatchNorm3d):
    """A BatchNorm3d that finds its own `num_features`."""

    cls_to_become = batchnorm.BatchNorm3d


class LazyInstanceNorm1d(_LazyInstanceNorm, instancenorm.InstanceNorm1d):
    """An InstanceNorm1d that finds its own `num_features`."""

    cls_to_become = instancenorm.InstanceNorm1d


class LazyInstanceNorm2d(_LazyInstanceNorm, instancenorm.InstanceNorm2d):
    """An InstanceNorm2d that finds its own `num_features`."""

    cls_to_become = instancenorm.InstanceNorm2d


class LazyInstanceNorm3d(_LazyInstanceNorm, instancenorm.InstanceNorm3d):
    """An InstanceNorm3d that finds its own `num_features`."""

    cls_to_become = instancenorm.InstanceNorm3d
