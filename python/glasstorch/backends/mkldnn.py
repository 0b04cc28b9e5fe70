"""The settings of oneDNN, which glasstorch does not use."""

from contextlib import AbstractContextManager

from glasstorch.backends._flags import changed

enabled = True
deterministic = False
allow_tf32 = False
fp32_precision = "none"


def is_available() -> bool:
    """Whether oneDNN can be used."""
    return False


def flags(
    enabled: bool = False,
    deterministic: bool = False,
    allow_tf32: bool = True,
    fp32_precision: str = "none",
) -> AbstractContextManager[None]:
    """A context with these settings."""
    return changed(globals(), **locals())
