"""The older spellings of linear algebra."""

__all__: list[str] = []
