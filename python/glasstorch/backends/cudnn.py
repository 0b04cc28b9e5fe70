"""The settings of cuDNN. They concern tensors on a GPU alone."""

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True


def is_available() -> bool:
    """Whether cuDNN can be used."""
    return False
