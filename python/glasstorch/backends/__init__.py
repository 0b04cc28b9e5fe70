"""Settings of libraries that PyTorch can run on, which many programs set whatever their device."""

from glasstorch.backends import cudnn, mps

__all__ = ["cudnn", "mps"]
