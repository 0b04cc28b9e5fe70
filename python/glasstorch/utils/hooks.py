"""The handle that every `register_*_hook` returns."""

import itertools
import weakref
from collections import OrderedDict
from typing import Any, Self

_ids = itertools.count()


class RemovableHandle:
    """Removes the hook held under `id` from its dictionaries. As a context, it does so on exit."""

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        extras = extra_dict if isinstance(extra_dict, list) else [extra_dict]
        self._holders = [weakref.ref(held) for held in (hooks_dict, *extras) if held is not None]
        self.id = next(_ids)

    def remove(self) -> None:
        """Stops the hook from being called. Doing so twice is harmless."""
        for holder in self._holders:
            (holder() or {}).pop(self.id, None)

    def __getstate__(self) -> tuple[Any, ...]:
        """PyTorch's form: the hooks, the id, and the other dictionaries."""
        holders = [holder() for holder in self._holders]
        held: list[Any] = [OrderedDict() if each is None else each for each in holders]
        return held[0], self.id, tuple(held[1:])

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        global _ids
        if isinstance(state[0], int):  # as earlier versions pickled it
            self.id, holders = state
        else:
            self.id, holders = state[1], [state[0], *(state[2] if state[2:] else ())]
        self._holders = [weakref.ref(held) for held in holders]
        _ids = itertools.count(max(next(_ids), self.id + 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
