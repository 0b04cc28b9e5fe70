"""Short-time transforms."""

__all__: list[str] = []
