"""Places in ops/, and the error that points at one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """A line of a file, with the path relative to the project."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Text:
    """A piece of an entry, and where it stands."""

    text: str
    place: Place


class EntryError(Exception):
    """A mistake in an entry. It prints as a compiler's error does."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(f"{place}: error: {message}")


def require(holds: object, place: Place, message: str) -> None:
    """Stops the build at `place` unless `holds`."""
    if not holds:
        raise EntryError(place, message)
