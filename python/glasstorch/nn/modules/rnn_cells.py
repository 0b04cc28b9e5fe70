"""Single steps of the recurrent layers."""

__all__: list[str] = []
