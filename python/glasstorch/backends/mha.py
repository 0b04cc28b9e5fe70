"""Whether Transformer layers may take a separate path in evaluation. They have only one."""

_settings = {"fastpath": True}


def get_fastpath_enabled() -> bool:
    """What `set_fastpath_enabled` last set."""
    return _settings["fastpath"]


def set_fastpath_enabled(value: bool) -> None:
    """Allows or forbids the separate path."""
    _settings["fastpath"] = value
