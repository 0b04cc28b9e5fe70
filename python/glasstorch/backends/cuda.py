"""The settings of cuBLAS. They concern tensors on a GPU alone."""

from types import SimpleNamespace

matmul = SimpleNamespace(allow_tf32=False)


def is_built() -> bool:
    """Whether this build has a CUDA back end."""
    return False
