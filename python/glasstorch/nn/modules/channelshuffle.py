"""Channel shuffling."""

__all__: list[str] = []
