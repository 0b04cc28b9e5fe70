"""Padding of a tensor's last dimensions."""

from glasstorch._C import pad

__all__ = ["pad"]
