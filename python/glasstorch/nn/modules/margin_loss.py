"""Margin losses."""

__all__: list[str] = []
