"""Stops a backward pass at the first node that gives a NaN.

An error in a backward pass always names the line that recorded the node, so that needs no mode.
"""

import threading

from glasstorch import _C


class _State(threading.local):
    enabled = False
    check_nan = True


_state = _State()


def _switch(enabled: bool, check_nan: bool) -> tuple[bool, bool]:
    before = _state.enabled, _state.check_nan
    _state.enabled, _state.check_nan = enabled, check_nan
    _C._set_checks_for_nan(bool(enabled and check_nan))
    return before


def is_anomaly_enabled() -> bool:
    """Whether this thread is looking for anomalies."""
    return _state.enabled


def is_anomaly_check_nan_enabled() -> bool:
    """Whether a NaN counts as an anomaly."""
    return _state.check_nan


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    """Switches `detect_anomaly` on or off."""
    _switch(enabled, check_nan)


class detect_anomaly:
    """A context in which a NaN in a gradient is an error."""

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan

    def __enter__(self) -> None:
        self._before = _switch(True, self.check_nan)

    def __exit__(self, *exception: object) -> None:
        _switch(*self._before)


class set_detect_anomaly:
    """Switches `detect_anomaly` on or off at once. As a context, it switches back at the end."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = _switch(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _switch(*self._before)
