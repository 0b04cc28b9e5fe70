"""Runs a checkpoint's pickle: safely, or with all the powers of pickle for a file that is trusted.

A pickle is a program for a small stack machine. It can do harm in three ways only: by naming
something, by calling it, or by changing it. The safe unpickler checks each of these instructions,
and leaves the rest, which push numbers and strings, to Python's own.
"""

import argparse
import collections
import enum
import functools
import pickle
import struct
import sys
from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any, ClassVar, NoReturn, TypeAlias

import glasstorch
from glasstorch import _C
from glasstorch._tensor import Tensor
from glasstorch.nn.parameter import Parameter
from glasstorch.serialization import allowed, names, numpy_values, rebuild
from glasstorch.serialization.source import CheckpointError, Source

FindStorage: TypeAlias = Callable[[Any], Any]
Unpickle: TypeAlias = Callable[[Source, FindStorage], Any]

_PythonUnpickler: Any = pickle._Unpickler
_WITH_STATE = (
    collections.OrderedDict,
    collections.Counter,
    argparse.Namespace,
    Tensor,
    Parameter,
    _C.Generator,
)


class _SafeUnpickler(_PythonUnpickler):
    """Builds tensors, plain data, and what the program has allowed."""

    def __init__(self, source: Source, find_storage: FindStorage, **options: Any) -> None:
        super().__init__(source, **options)
        self.source = source
        self.persistent_load = find_storage
        self.added = allowed.added()
        # All that the file has named, by id, with the function that a call of it runs.
        self.named: dict[int, Callable[..., Any] | None] = {}

    # ---- Naming

    def find_class(self, module: str, name: str) -> Any:
        full_name = ".".join(names.modern(module, name))
        if full_name in numpy_values.NAMES:
            value, call = numpy_values.find(full_name), numpy_values.NAMES[full_name]
        elif full_name in self.added:
            value = call = self.added[full_name]
        elif full_name in allowed.built_in():
            value = allowed.built_in()[full_name]
            call = allowed.CALLS.get(value)
        else:
            names.refuse_lacking(module, name)
            raise UnpicklingError(
                f"Weights only load failed: {self.source.name} names {full_name}, which is not "
                "known to be harmless (Unsupported global). If you trust it, allow it with "
                f"torch.serialization.add_safe_globals([{full_name}]), or within "
                f"`with torch.serialization.safe_globals([{full_name}])`. If you trust the whole "
                "file, pass weights_only=False, which lets it run any code."
            )
        self.named[id(value)] = call
        return value

    def refuse_instruction(self) -> NoReturn:
        raise UnpicklingError("Weights only load failed: the pickle has an obsolete instruction")

    # ---- Calling

    def checked_call(self, function: Any) -> Callable[..., Any]:
        call = self.named.get(id(function))
        if call is None:
            name = function.__name__ if isinstance(function, type) else type(function).__name__
            raise UnpicklingError(f"Weights only load failed: the file would call {name}")
        return call

    def pop_arguments(self) -> tuple[Any, ...]:
        if type(self.stack[-1]) is not tuple:
            raise TypeError("the arguments of a call are not a tuple")
        arguments: tuple[Any, ...] = self.stack.pop()
        return arguments

    def load_reduce(self) -> None:
        arguments = self.pop_arguments()
        call = self.checked_call(self.stack[-1])
        if call is rebuild._rebuild_from_type_v2:
            inner, cls, inner_arguments, state = arguments
            if inner is call or type(inner_arguments) is not tuple:
                raise TypeError("a tensor subclass is not built from a plain tensor")
            arguments = (self.checked_call(inner), cls, inner_arguments, state)
        if call in (rebuild._rebuild_from_type_v2, rebuild._rebuild_parameter_with_state):
            self.check_state(
                arguments[1] if isinstance(arguments[1], type) else Tensor, arguments[3]
            )
        self.stack[-1] = call(*arguments)

    def load_newobj(self, keywords: Any = None) -> None:
        arguments = self.pop_arguments()
        cls = self.stack[-1]
        call = self.checked_call(cls)
        if not isinstance(cls, type):
            raise TypeError("an instance is made of something that is not a class")
        make = functools.partial(cls.__new__, cls) if call is cls else call
        self.stack[-1] = make(*arguments, **(keywords or {}))

    def load_newobj_ex(self) -> None:
        self.load_newobj(self.stack.pop())

    # ---- Changing

    def changeable(self, *kinds: type) -> Any:
        """The top of the stack, if the file made it, and it is of those kinds or an added one."""
        target = self.stack[-1]
        is_shared = id(target) in self.named or isinstance(target, type | enum.Enum)
        if is_shared or not (type(target) in kinds or type(target) in self.added.values()):
            name = target.__name__ if isinstance(target, type) else type(target).__name__
            raise UnpicklingError(
                f"Weights only load failed: the file would change a {name}. If that is a class "
                "you trust, allow it with torch.serialization.add_safe_globals."
            )
        return target

    def load_build(self) -> None:
        state = self.stack.pop()
        if id(self.stack[-1]) in self.named or not numpy_values.set_state(self.stack[-1], state):
            target = self.changeable(*_WITH_STATE)
            self.check_state(type(target), state)
            rebuild.set_state(target, state)

    def check_state(self, cls: type, state: Any) -> None:
        if cls not in self.added.values():
            allowed.check_state(cls, state)

    def set_items(self, items: list[Any]) -> None:
        target = self.changeable(dict, collections.OrderedDict, collections.Counter)
        allowed.check_keys(items[::2])
        for key, value in zip(items[::2], items[1::2], strict=True):
            target[key] = value

    def load_setitem(self) -> None:
        value, key = self.stack.pop(), self.stack.pop()
        self.set_items([key, value])

    def load_setitems(self) -> None:
        self.set_items(self.pop_mark())

    def append_items(self, items: list[Any]) -> None:
        target = self.changeable(list)
        type(target).extend(target, items)

    def load_append(self) -> None:
        self.append_items([self.stack.pop()])

    def load_appends(self) -> None:
        self.append_items(self.pop_mark())

    def load_additems(self) -> None:
        items = self.pop_mark()
        allowed.check_keys(items)
        set.update(self.changeable(set), items)

    # ---- Two that Python's own would run unchecked

    def load_frozenset(self) -> None:
        items = self.pop_mark()
        self.append(allowed.CALLS[frozenset](items))

    def load_bytearray8(self) -> None:
        (count,) = struct.unpack("<Q", self.read(8))
        self.append(bytearray(self.read(count)))

    dispatch: ClassVar[dict[int, Any]] = {
        **_PythonUnpickler.dispatch,
        **dict.fromkeys(
            pickle.INST + pickle.OBJ + pickle.DICT + pickle.EXT1 + pickle.EXT2 + pickle.EXT4,
            refuse_instruction,
        ),
        pickle.REDUCE[0]: load_reduce,
        pickle.NEWOBJ[0]: load_newobj,
        pickle.NEWOBJ_EX[0]: load_newobj_ex,
        pickle.BUILD[0]: load_build,
        pickle.SETITEM[0]: load_setitem,
        pickle.SETITEMS[0]: load_setitems,
        pickle.APPEND[0]: load_append,
        pickle.APPENDS[0]: load_appends,
        pickle.ADDITEMS[0]: load_additems,
        pickle.FROZENSET[0]: load_frozenset,
        pickle.BYTEARRAY8[0]: load_bytearray8,
    }


class _Translation:
    """Gives PyTorch's names their meaning here. It is mixed with the unpickler of a module."""

    def find_class(self, module: str, name: str) -> Any:
        inherited = super().find_class  # type: ignore[misc]
        if not names.is_ours(module):
            return inherited(module, name)
        if sys.modules.get("torch") is glasstorch:
            # Then the module's own unpickler can answer, which may rename or forbid things.
            try:
                return inherited(*names.modern(module, name))
            except (ImportError, AttributeError):
                pass
        return names.find(module, name)


def unpickler(safe: bool, pickle_module: Any, options: dict[str, Any]) -> Unpickle:
    """A function that loads the next pickle of a source, and asks its caller for the storages."""

    def trusting(source: Source, find_storage: FindStorage) -> Any:
        cls = type("Unpickler", (_Translation, pickle_module.Unpickler), {})
        machine = cls(source.file, **options)
        machine.persistent_load = find_storage
        try:
            return machine.load()
        except (EOFError, UnpicklingError) as error:
            if isinstance(error, EOFError) or str(error) == "pickle data was truncated":
                source.fail("it ends within a pickle")
            raise

    def careful(source: Source, find_storage: FindStorage) -> Any:
        callers_errors: list[Exception] = []

        def find(reference: Any) -> Any:
            try:
                return find_storage(reference)
            except Exception as error:  # such as map_location's, which are no sign of damage
                callers_errors.append(error)
                raise

        machine = _SafeUnpickler(source, find, **options)
        try:
            return machine.load()
        except UnicodeDecodeError as error:
            error.add_note("If Python 2 wrote this file, load it with encoding='latin1'.")
            raise
        except (UnpicklingError, NotImplementedError, OSError, MemoryError, Warning):
            raise
        except Exception as error:
            if error in callers_errors:
                raise
            problem = f"its pickle cannot be run ({type(error).__name__}: {error})"
            raise CheckpointError(f"{source.name} is truncated or corrupt: {problem}") from error

    return careful if safe else trusting
