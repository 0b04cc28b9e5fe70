"""What the CPU back end runs on."""

from glasstorch import _C


def get_cpu_capability() -> str:
    """The instruction set of the kernels in use, such as "AVX2"."""
    return {"avx2": "AVX2", "avx512": "AVX512"}.get(_C._instruction_set(), "DEFAULT")
