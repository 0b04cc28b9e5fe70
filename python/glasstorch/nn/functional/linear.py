"""Linear and bilinear maps."""

from glasstorch._C import bilinear, linear

__all__ = ["bilinear", "linear"]
