"""The old spellings of mixed precision on the CPU."""

from typing import Any

from glasstorch import _types, amp


class autocast(amp.autocast):
    """`amp.autocast("cpu")`."""

    def __init__(
        self,
        enabled: bool = True,
        dtype: _types.dtype = _types.bfloat16,
        cache_enabled: bool = True,
    ) -> None:
        super().__init__("cpu", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler("cpu")`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cpu", *args, **kwargs)
