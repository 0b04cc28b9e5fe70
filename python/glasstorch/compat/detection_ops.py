"""Stands in for torchvision's compiled extension: defines `ops.torchvision` over our own kernels.

torchvision then adds its gradients and its rules for autocast and meta tensors, as it always does.
"""

from typing import Any, NoReturn

from glasstorch import _C, ops
from glasstorch._tensor import Tensor
from glasstorch.library import CustomOpDef, Library

_MISSING = """box_iou_rotated deform_conv2d ps_roi_align ps_roi_pool qnms qroi_align roi_pool
    _deform_conv2d_backward _ps_roi_align_backward _ps_roi_pool_backward _roi_pool_backward"""


def _roi_align(
    input: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int, aligned: bool
) -> Tensor:
    return _C._roi_align(input, rois, scale, (height, width), ratio, aligned)


def _roi_align_backward(grad: Tensor, rois: Tensor, scale: float, *rest: Any) -> Tensor:
    _, _, *input_size, ratio, aligned = rest
    return _C._roi_align_backward(grad, rois, scale, input_size, ratio, aligned)


class _MissingOp(CustomOpDef):
    """An op that torchvision describes at import, and that has no kernel here."""

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            f"{self._name} is not implemented: of torchvision's compiled ops, glasstorch has nms "
            "and roi_align"
        )


_BINS = "Tensor rois, float spatial_scale, int pooled_height, int pooled_width"
_SAMPLES = "int sampling_ratio, bool aligned"
_IMAGES = "int batch_size, int channels, int height, int width"
_KERNELS: dict[str, Any] = {
    "nms(Tensor dets, Tensor scores, float iou_threshold)": _C._nms,
    f"roi_align(Tensor input, {_BINS}, {_SAMPLES})": _roi_align,
    f"_roi_align_backward(Tensor grad, {_BINS}, {_IMAGES}, {_SAMPLES})": _roi_align_backward,
}

_library = Library("torchvision", "DEF")
for _schema, _kernel in _KERNELS.items():
    _library.impl(_library.define(f"{_schema} -> Tensor"), _kernel)
for _name in _MISSING.split():
    _MissingOp(f"torchvision::{_name}", lambda: None, (), "() -> ()")
vars(ops.torchvision)["_cuda_version"] = lambda: -1  # what a build without CUDA answers
