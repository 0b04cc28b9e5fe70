"""The old spellings of mixed precision on a GPU. Without one, both warn and stay off."""

from typing import Any

from glasstorch import _types, amp


class autocast(amp.autocast):
    """`amp.autocast("cuda")`."""

    def __init__(
        self, enabled: bool = True, dtype: _types.dtype = _types.float16, cache_enabled: bool = True
    ) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler("cuda")`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)
