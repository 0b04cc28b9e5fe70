"""Apple's GPUs, for which there is no back end."""


def is_available() -> bool:
    """Whether tensors can be put on an Apple GPU."""
    return False


is_built = is_available
