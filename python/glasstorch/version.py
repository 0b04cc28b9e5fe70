"""What this build is, and which accelerator toolkits it was built with: none."""

from glasstorch._version import __version__

__all__ = ["__version__", "cuda", "debug", "hip", "rocm", "xpu"]

debug = False
cuda: str | None = None
hip: str | None = None
rocm: str | None = None
xpu: str | None = None
