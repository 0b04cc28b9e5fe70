"""Settings of libraries that PyTorch can run on, which many programs set whatever their device."""

from glasstorch.backends import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]
