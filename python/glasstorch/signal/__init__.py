"""Signal processing."""

from glasstorch.signal import windows

__all__ = ["windows"]
