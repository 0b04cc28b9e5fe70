"""The floating-point parts of `ao`: what a model that is ready for quantization is built from.

Such a model runs here as it does in PyTorch before it is converted.
"""

import copy
from collections.abc import Sequence
from typing import Any

from glasstorch import _C, nn
from glasstorch._tensor import Tensor


class _Stub(nn.Module):
    def __init__(self, qconfig: Any = None) -> None:
        super().__init__()
        if qconfig:
            self.qconfig = qconfig

    def forward(self, x: Tensor) -> Tensor:
        return x


class QuantStub(_Stub):
    """Marks where a converted model would quantize its input."""


class DeQuantStub(_Stub):
    """Marks where a converted model would go back to floating point."""


class FloatFunctional(nn.Module):
    """Arithmetic as a module's methods, so that a hook can observe the results."""

    def __init__(self) -> None:
        super().__init__()
        self.activation_post_process = nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        raise RuntimeError("a FloatFunctional is not called; use its methods, such as add")

    def _observed(self, result: Tensor) -> Tensor:
        return self.activation_post_process(result)  # type: ignore[no-any-return]

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """x + y."""
        return self._observed(x + y)

    def add_relu(self, x: Tensor, y: Tensor) -> Tensor:
        """relu(x + y)."""
        return self._observed((x + y).relu())

    def mul(self, x: Tensor, y: Tensor) -> Tensor:
        """x * y."""
        return self._observed(x * y)

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        """x @ y."""
        return self._observed(x @ y)

    def cat(self, x: Sequence[Tensor], dim: int = 0) -> Tensor:
        """The tensors joined along a dimension."""
        return self._observed(_C.cat(x, dim))

    def add_scalar(self, x: Tensor, y: float) -> Tensor:
        """x + y, unobserved."""
        return x + y

    def mul_scalar(self, x: Tensor, y: float) -> Tensor:
        """x * y, unobserved."""
        return x * y


class ConvReLU1d(nn.Sequential):
    """A Conv1d and its ReLU."""


class ConvReLU2d(nn.Sequential):
    """A Conv2d and its ReLU."""


class ConvReLU3d(nn.Sequential):
    """A Conv3d and its ReLU."""


class LinearReLU(nn.Sequential):
    """A Linear and its ReLU."""


class BNReLU2d(nn.Sequential):
    """A BatchNorm2d and its ReLU."""


class BNReLU3d(nn.Sequential):
    """A BatchNorm3d and its ReLU."""


_WITH_RELU: dict[type, type[nn.Sequential]] = {
    nn.Conv1d: ConvReLU1d,
    nn.Conv2d: ConvReLU2d,
    nn.Conv3d: ConvReLU3d,
    nn.Linear: LinearReLU,
    nn.BatchNorm2d: BNReLU2d,
    nn.BatchNorm3d: BNReLU3d,
}
_NORM_AFTER: dict[type, type] = {
    **dict.fromkeys((nn.Conv1d, nn.ConvTranspose1d, nn.Linear), nn.BatchNorm1d),
    **dict.fromkeys((nn.Conv2d, nn.ConvTranspose2d), nn.BatchNorm2d),
    **dict.fromkeys((nn.Conv3d, nn.ConvTranspose3d), nn.BatchNorm3d),
}


def _fused(modules: Sequence[Any]) -> nn.Module:
    layer, *rest = modules
    if rest and type(rest[0]) is _NORM_AFTER.get(type(layer)):
        if isinstance(layer, nn.Linear):
            layer = nn.utils.fuse_linear_bn_eval(layer, rest.pop(0))
        else:
            layer = nn.utils.fuse_conv_bn_eval(layer, rest.pop(0), layer.transposed)
    if rest and type(rest[0]) is nn.ReLU and type(layer) in _WITH_RELU:
        layer = _WITH_RELU[type(layer)](layer, rest.pop(0)).train(layer.training)
    if rest or len(modules) < 2:
        raise AssertionError(f"cannot fuse {[type(module).__name__ for module in modules]}")
    if any(module._forward_hooks or module._forward_pre_hooks for module in modules):
        raise NotImplementedError("fuse_modules() does not support modules with forward hooks")
    return layer  # type: ignore[no-any-return]


def fuse_modules(model: nn.Module, modules_to_fuse: Sequence[Any], inplace: bool = False) -> Any:
    """Merges each named run of layer, batch norm and ReLU into its first, and leaves Identities."""
    model = model if inplace else copy.deepcopy(model)
    runs = [modules_to_fuse] if isinstance(modules_to_fuse[0], str) else modules_to_fuse
    merged = [_fused([model.get_submodule(name) for name in names]) for names in runs]
    for (first, *others), module in zip(runs, merged, strict=True):
        model.set_submodule(first, module)
        for name in others:
            model.set_submodule(name, nn.Identity().train(module.training))
    return model
