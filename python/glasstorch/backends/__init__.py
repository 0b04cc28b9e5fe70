"""Settings of libraries that PyTorch can run on, which many programs set whatever their device."""

from typing import TYPE_CHECKING

from glasstorch._lazy import lazy_submodules
from glasstorch.backends import cpu, cuda, cudnn, mha, mkldnn, mps

__all__ = ["cpu", "cuda", "cudnn", "mha", "mkldnn", "mps"]

fp32_precision = "none"

if not TYPE_CHECKING:
    __getattr__ = lazy_submodules(__name__)
