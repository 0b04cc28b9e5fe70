"""The version of PyTorch that glasstorch stands in for."""

import operator
import re
from collections.abc import Callable

_Release = tuple[int, ...]


def _release(version: object) -> _Release | None:
    """The leading numbers of a version, without trailing zeros."""
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    match = re.match(r"v?(\d+(?:\.\d+)*)", text)
    if match is None:
        return None
    return tuple(map(int, re.sub(r"(\.0+)+$", "", match[1]).split(".")))


def _comparison(compare: Callable[[_Release, _Release], bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> bool:
        ours, theirs = _release(self), _release(other)
        if ours is None or theirs is None:
            return getattr(str, f"__{compare.__name__}__")(self, other)  # type: ignore[no-any-return]
        return compare(ours, theirs)

    return method


class Version(str):
    """A string that is ordered as a version, so that `__version__ >= "2.8"` holds."""

    __slots__ = ()
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)


__version__ = Version("2.13.0+glasstorch")
