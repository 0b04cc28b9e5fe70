"""Apple's GPUs, for which there is no back end."""


def is_available() -> bool:
    """Whether tensors can be put on an Apple GPU."""
    return False


is_built = is_available


def is_macos_or_newer(major: int, minor: int) -> bool:
    """Whether there is an Apple GPU under at least this version of macOS."""
    return False
