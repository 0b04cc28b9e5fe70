"""`torch._VF`, through which some programs call ops such as `lstm` directly."""

from typing import Any

import glasstorch


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(glasstorch, name, None) or getattr(glasstorch._C, name)
