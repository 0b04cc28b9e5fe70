"""A progress bar: tqdm's if that is installed, and otherwise a running count."""

import importlib
import sys
from typing import Any, Self


class _Count:
    """The part of tqdm that downloads use."""

    def __init__(self, *, total: float | None = None, disable: bool = False, **looks: Any) -> None:
        self.total, self.disable = total, disable
        self.n: float = 0
        self._shown = ""

    def update(self, n: float = 1) -> None:
        self.n += n
        text = f"\r{self.n / self.total:.0%}" if self.total else f"\r{self.n / 2**20:.0f} MiB"
        if text != self._shown and not self.disable:
            print(text, end="", file=sys.stderr, flush=True)
            self._shown = text

    def close(self) -> None:
        if self._shown:
            print(file=sys.stderr)
        self._shown = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


tqdm: Any
try:
    tqdm = importlib.import_module("tqdm").tqdm
except ImportError:
    tqdm = _Count
