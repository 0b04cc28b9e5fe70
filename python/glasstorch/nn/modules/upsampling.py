"""Layers that resample."""

__all__: list[str] = []
