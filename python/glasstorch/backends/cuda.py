"""The settings of cuBLAS, and which attention kernels a GPU may use."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from types import SimpleNamespace

from glasstorch.backends._flags import changed

matmul = SimpleNamespace(
    allow_tf32=False,
    allow_fp16_accumulation=False,
    allow_fp16_reduced_precision_reduction=True,
    allow_bf16_reduced_precision_reduction=True,
    fp32_precision="none",
)
_attention = {"flash": True, "math": True, "mem_efficient": True, "cudnn": True}


def is_built() -> bool:
    """Whether this build has a CUDA back end."""
    return False


is_flash_attention_available = is_built


def _switch(kernel: str) -> tuple[Callable[[bool], None], Callable[[], bool]]:
    def enable(enabled: bool) -> None:
        """Allows or forbids one of the attention kernels."""
        _attention[kernel] = enabled

    def is_enabled() -> bool:
        """Whether one of the attention kernels is allowed."""
        return _attention[kernel]

    return enable, is_enabled


enable_flash_sdp, flash_sdp_enabled = _switch("flash")
enable_math_sdp, math_sdp_enabled = _switch("math")
enable_mem_efficient_sdp, mem_efficient_sdp_enabled = _switch("mem_efficient")
enable_cudnn_sdp, cudnn_sdp_enabled = _switch("cudnn")


def sdp_kernel(
    enable_flash: bool = True,
    enable_math: bool = True,
    enable_mem_efficient: bool = True,
    enable_cudnn: bool = True,
) -> AbstractContextManager[None]:
    """A context in which only these attention kernels are allowed."""
    return changed(
        _attention,
        flash=enable_flash,
        math=enable_math,
        mem_efficient=enable_mem_efficient,
        cudnn=enable_cudnn,
    )
