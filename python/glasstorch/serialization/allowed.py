"""What a safe load may build: a fixed list of harmless things, and what the program adds to it."""

import argparse
import codecs
import collections
import functools
import pickle
import pickletools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from glasstorch import _C, _legacy, _typed_storage, _types
from glasstorch._tensor import Tensor
from glasstorch._version import Version
from glasstorch.nn.parameter import Parameter
from glasstorch.serialization import names, numpy_values, rebuild
from glasstorch.storage import UntypedStorage

Entry: TypeAlias = Callable[..., Any] | tuple[Callable[..., Any], str]

# The most values in a tuple that is a key. Hashing a deeper one could overflow the C stack.
MOST_IN_KEY = 10_000

_added: list[Entry] = []


def add_safe_globals(safe_globals: Iterable[Entry]) -> None:
    """Lets safe loads call these classes and functions, with any arguments that a file chooses.

    An entry may be a pair of the object and the full name under which files hold it.
    """
    for entry in safe_globals:
        _name_of(entry)
        if entry not in _added:
            _added.append(entry)


def get_safe_globals() -> list[Entry]:
    """What has been added with `add_safe_globals`."""
    return list(_added)


def clear_safe_globals() -> None:
    """Forgets what has been added with `add_safe_globals`."""
    _added.clear()


class safe_globals:
    """`add_safe_globals` for the length of a `with` block."""

    def __init__(self, safe_globals: Iterable[Entry]) -> None:
        self.safe_globals = list(safe_globals)

    def __enter__(self) -> None:
        for entry in self.safe_globals:
            _name_of(entry)
        _added.extend(self.safe_globals)  # repeats too, so that an outer block keeps its own

    def __exit__(self, *exception: object) -> None:
        for entry in self.safe_globals:
            if entry in _added:
                _added.remove(entry)


def _name_of(entry: Any) -> str:
    if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], str):
        module, _, name = entry[1].rpartition(".")
    elif hasattr(entry, "__qualname__"):
        module, name = names.name_in_pytorch(entry) or (entry.__module__, entry.__qualname__)
    else:
        raise TypeError(f"expected a class, a function, or a pair of one and its name: {entry!r}")
    return ".".join(names.modern(str(module), name))


def added() -> dict[str, Any]:
    """The program's additions, by the names that files have for them."""
    return {_name_of(each): each[0] if isinstance(each, tuple) else each for each in list(_added)}


def check_keys(keys: Iterable[Any]) -> None:
    """Raises for a key whose hash would take too long or too much stack."""
    for key in keys:
        if isinstance(key, tuple):
            parts = [key]
            for part in parts:
                if isinstance(part, tuple):
                    parts += part
                if len(parts) > MOST_IN_KEY:
                    raise pickle.UnpicklingError(f"a key has more than {MOST_IN_KEY} parts")


def check_state(cls: type, state: Any) -> None:
    """Raises for attributes that would hide a method or the inner workings of `cls`."""
    if isinstance(state, tuple) and len(state) != 2:
        return  # for the `__setstate__` of a tensor or a generator
    for attributes in rebuild.attributes_in(state):
        for name, value in dict.items(attributes):
            if hasattr(cls, name) and (name.startswith("_") or callable(value)):
                raise pickle.UnpicklingError(
                    f"Weights only load failed: the file would replace {name} of a {cls.__name__}"
                )


def _taking(function: Callable[..., Any], *kinds: Any) -> Callable[..., Any]:
    """`function`, for arguments of those types only. Others could make it loop or allocate."""

    def checked(*arguments: Any) -> Any:
        if len(arguments) > len(kinds) or not all(map(isinstance, arguments, kinds)):
            given = ", ".join(type(argument).__name__ for argument in arguments)
            raise pickle.UnpicklingError(f"a safe load does not call {function.__name__}({given})")
        if function in (set, frozenset) and arguments:
            check_keys(arguments[0])
        return function(*arguments)

    return checked


def _ordered_dict(pairs: Any = ()) -> Any:
    """Python 2 passed the items as an argument."""
    check_keys(pair[0] for pair in pairs)
    return collections.OrderedDict((pair[0], pair[1]) for pair in pairs)


def _latin1(text: str, encoding: str) -> bytes:
    """Protocol 2 spells bytes in this way."""
    if encoding not in ("latin1", "latin-1"):
        raise pickle.UnpicklingError(f"a safe load does not use the encoding {encoding!r}")
    return text.encode("latin1")


def _bytearray(data: Any = b"", encoding: str = "latin1") -> bytearray:
    return bytearray(_latin1(data, encoding) if isinstance(data, str) else data)


_SEQUENCE = (list, tuple)
# For each class or function that a file may call, the checked form that is called in its place.
CALLS: dict[Any, Callable[..., Any]] = {
    set: _taking(set, _SEQUENCE),
    frozenset: _taking(frozenset, _SEQUENCE),
    complex: _taking(complex, float | int, float | int),
    bytes: _taking(bytes),
    bytearray: _taking(_bytearray, bytes | str, str),
    codecs.encode: _taking(_latin1, str, str),
    collections.OrderedDict: _taking(_ordered_dict, _SEQUENCE),
    collections.Counter: _taking(collections.Counter, dict),
    argparse.Namespace: _taking(argparse.Namespace),
    Parameter: _taking(Parameter, Tensor, bool),
    _types.Size: _taking(_types.Size, _SEQUENCE),
    _types.device: _taking(_types.device, str, int),
    _C.Generator: _taking(_C.Generator, _types.device),
    **{function: function for function in names._RENAMED.values()},
    Version: _taking(Version, str),
    **{cls: _taking(cls) for cls in _legacy._classes.values()},
}


@functools.cache
def built_in() -> dict[str, Any]:
    """All that a file may name from the start, apart from NumPy's. Only CALLS may be called."""
    constants = [value for value in vars(_types).values() if isinstance(value, _types._Constant)]
    classes = _typed_storage._classes.values()
    return {
        **{str(constant): constant for constant in constants},
        **{_name_of(each): each for each in (*CALLS, *classes, Tensor, UntypedStorage)},
    }


def unsafe_names_in(data: bytes) -> list[str]:
    """The names in a pickle that a safe load would refuse, found without running it."""
    found: dict[str, None] = {}
    memo: dict[int, Any] = {}
    # From protocol 4 on, a name is the two strings that were pushed last.
    pushed: collections.deque[Any] = collections.deque([None, None], maxlen=2)
    for instruction, argument, _ in pickletools.genops(data):
        code: Any = argument
        if instruction.name in ("GLOBAL", "INST", "STACK_GLOBAL"):
            module, name = code.split(" ", 1) if code else map(str, pushed)
            found[".".join(names.modern(module, name))] = None
        if instruction.name == "MEMOIZE" or instruction.name.endswith("PUT"):
            memo[len(memo) if code is None else code] = pushed[-1]
        elif instruction.name != "FRAME":
            pushed.append(memo.get(code) if instruction.name.endswith("GET") else code)
    safe = {*built_in(), *numpy_values.NAMES, *added()}
    return [name for name in found if name not in safe]
