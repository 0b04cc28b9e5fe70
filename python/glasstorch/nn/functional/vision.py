"""Exchanges between an image's channels and its resolution."""

from glasstorch._C import pixel_shuffle, pixel_unshuffle

__all__ = ["pixel_shuffle", "pixel_unshuffle"]
