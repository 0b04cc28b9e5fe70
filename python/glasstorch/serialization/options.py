"""The settings that `save` and `load` consult."""

import enum
import mmap
import os
import sys
import threading
from typing import Any


class LoadEndianness(enum.Enum):
    """The byte order to assume for a checkpoint that does not record its own."""

    NATIVE = 1
    LITTLE = 2
    BIG = 3


_settings: dict[str, Any] = {"crc32": True, "endianness": None, "mmap": mmap.MAP_PRIVATE}
_this_thread = threading.local()


def get_crc32_options() -> bool:
    """Whether `save` writes checksums, and `load` checks those that it finds."""
    return bool(_settings["crc32"])


def set_crc32_options(compute_crc32: bool) -> None:
    """Turns checksums on or off. Without them, damage to a tensor's bytes goes unnoticed."""
    _settings["crc32"] = compute_crc32


def get_default_load_endianness() -> LoadEndianness | None:
    """The byte order of a checkpoint that does not record one. None means little."""
    endianness: LoadEndianness | None = _settings["endianness"]
    return endianness


def set_default_load_endianness(endianness: LoadEndianness | None) -> None:
    """Sets the byte order of a checkpoint that does not record one."""
    if not isinstance(endianness, LoadEndianness | None):
        raise TypeError(f"expected a LoadEndianness or None, not {endianness!r}")
    _settings["endianness"] = endianness


def assumed_byte_order() -> str:
    """The default endianness, as 'little' or 'big'."""
    orders = {LoadEndianness.NATIVE: sys.byteorder, LoadEndianness.BIG: "big"}
    return orders.get(_settings["endianness"], "little")


def get_default_mmap_options() -> int:
    """The flags with which `load(mmap=True)` maps a file."""
    return int(_settings["mmap"])


class set_default_mmap_options:
    """Sets those flags, for good or as a context. Under MAP_SHARED, writes reach the file."""

    def __init__(self, flags: int) -> None:
        if flags not in (mmap.MAP_PRIVATE, mmap.MAP_SHARED):
            raise ValueError(f"expected mmap.MAP_PRIVATE or mmap.MAP_SHARED, not {flags!r}")
        self._before, _settings["mmap"] = _settings["mmap"], flags

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _settings["mmap"] = self._before


class skip_data:
    """A context in which `save` writes zeros for storages, and `load` leaves them unfilled."""

    def __init__(self, materialize_fake_tensors: bool = False) -> None:
        """There are no fake tensors, so the argument has nothing to act on."""

    def __enter__(self) -> None:
        self._before, _this_thread.skips_data = skips_data(), True

    def __exit__(self, *exception: object) -> None:
        _this_thread.skips_data = self._before


def skips_data() -> bool:
    """Whether this thread is inside `skip_data`."""
    return getattr(_this_thread, "skips_data", False)


def loads_safely(weights_only: bool | None, pickle_module: Any) -> bool:
    """What `load`'s arguments and PyTorch's two environment variables come to."""
    names = ("TORCH_FORCE_WEIGHTS_ONLY_LOAD", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    always, not_by_default = (
        os.environ.get(name, "").lower() in ("1", "y", "yes", "true") for name in names
    )
    if always and not_by_default:
        raise RuntimeError(f"only one of {names[0]} and {names[1]} may be set")
    if weights_only is None:
        weights_only = pickle_module is None and not not_by_default
    if (always or weights_only) and pickle_module is not None:
        raise RuntimeError("load: a pickle_module cannot be used with weights_only=True")
    return always or bool(weights_only)
