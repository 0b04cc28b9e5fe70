"""Layers that normalise each channel of each sample on its own."""

from __future__ import annotations

import warnings

from glasstorch import Tensor
from glasstorch.nn import functional as F
from glasstorch.nn.common_types import Device, DType
from glasstorch.nn.modules.batchnorm import _NormBase

__all__ = ["InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d"]


class _InstanceNorm(_NormBase):
    """Unlike batch normalisation, it has no parameters or running statistics unless asked."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Device = None,
        dtype: DType = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        is_batched = input.dim() == self._input_dims[-1]
        batch = input if is_batched else input.unsqueeze(0)
        if batch.shape[1] != self.num_features:
            problem = (
                f"{type(self).__name__}: the input has {batch.shape[1]} channels, "
                f"but num_features is {self.num_features}"
            )
            if self.affine:
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=3)
        from_input = self.training or not self.track_running_stats
        statistics = self.running_mean, self.running_var
        output = F.instance_norm(
            batch, *statistics, self.weight, self.bias, from_input, self.momentum or 0.0, self.eps
        )
        return output if is_batched else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Instance normalisation of ([batch,] channels, length)."""

    _input_dims = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Instance normalisation of ([batch,] channels, height, width)."""

    _input_dims = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Instance normalisation of ([batch,] channels, depth, height, width)."""

    _input_dims = (4, 5)
