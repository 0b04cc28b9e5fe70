"""Memory that several processes map, and how multiprocessing pickles a storage that lies in it.

A segment is a file in memory that has no name, and travels as a descriptor. So the kernel frees it
when its last user is gone, however that happens, and the size of /dev/shm does not limit it.
"""

from __future__ import annotations

import ctypes
import os
import resource
import tempfile
import threading
import weakref
from multiprocessing import context, reduction, resource_sharer
from typing import Any

from glasstorch import _C
from glasstorch.storage import UntypedStorage, storage_of

# A fork server passes at most 256 descriptors to a child, and multiprocessing needs some of them.
_MOST_INHERITED = 200

mapped: weakref.WeakValueDictionary[int, Segment] = weakref.WeakValueDictionary()  # by address
_by_file: weakref.WeakValueDictionary[tuple[int, ...], Segment] = weakref.WeakValueDictionary()
_promised: weakref.WeakKeyDictionary[Any, list[Segment]] = weakref.WeakKeyDictionary()

# Each queue pickles in a thread of its own, and two of them must not both move one storage.
_moving = threading.RLock()
os.register_at_fork(
    before=_moving.acquire, after_in_parent=_moving.release, after_in_child=_moving.release
)


class Segment:
    """A file mapped into this process. It takes over the descriptor, which `seal` closes early."""

    def __init__(self, descriptor: int, size: int) -> None:
        self.descriptor, self.size = descriptor, size
        self.seal = weakref.finalize(self, os.close, descriptor)
        self.seal.atexit = False  # a queue may still send it while Python exits
        os.set_inheritable(descriptor, False)
        _make_room_after(descriptor)
        self._mapping = _C._map_file(descriptor, size, True)
        self._array = ctypes.c_char * size
        mapped[self._mapping.data_ptr()] = _by_file[_identity(descriptor, size)] = self

    @classmethod
    def create(cls, size: int) -> Segment:
        """A new segment of zeros. Its pages cost nothing until they are written."""
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("glasstorch")
        else:  # a Python that was built against an old C library
            with tempfile.TemporaryFile(dir="/dev/shm") as file:
                descriptor = os.dup(file.fileno())
        os.ftruncate(descriptor, size)
        return cls(descriptor, size)

    def view(self, size: int) -> memoryview:
        """The first bytes. Their `obj` is new, keeps the segment, and dies with their last user."""
        owner = self._array.from_address(self._mapping.data_ptr())
        vars(owner)["segment"] = self
        return memoryview(owner).cast("B")[:size]

    def __reduce__(self) -> tuple[Any, ...]:
        child: Any = context.get_spawning_popen()
        if child is not None:
            # The descriptor must stay open until the child exists, even if it served a temporary.
            promised = _promised.setdefault(child, [])
            promised.append(self)
            if child.method != "forkserver" or len(promised) <= _MOST_INHERITED:
                return _receive, (reduction.DupFd(self.descriptor), self.size)
        return _receive, (resource_sharer.DupFd(self.descriptor), self.size)


def _identity(descriptor: int, size: int) -> tuple[int, ...]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino, size


def _make_room_after(descriptor: int) -> None:
    """Raise the limit on open files before it is met. It often starts at 1024, of many more."""
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptor > allowed // 2 and 0 < allowed < ceiling:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(2 * allowed, ceiling), ceiling))


def _receive(handle: Any, size: int) -> Segment:
    try:
        descriptor = handle.detach()
    except (FileNotFoundError, ConnectionError, EOFError) as error:
        error.add_note("The process that sends a tensor must keep running until it is received.")
        raise
    known = _by_file.get(_identity(descriptor, size))
    if known is None or not known.seal.alive:
        return Segment(descriptor, size)
    os.close(descriptor)
    return known


def storage_on(memory: Segment | memoryview, size: int) -> UntypedStorage:
    """A storage that uses this memory, and keeps it."""
    return storage_of(_C._from_buffer(memory.view(size) if isinstance(memory, Segment) else memory))


def segment_of(storage: UntypedStorage) -> Segment | None:
    """The segment at whose start the storage lies, if there is one."""
    return mapped.get(storage.data_ptr()) if storage.device.type == "cpu" else None


def share(storage: UntypedStorage) -> Segment:
    """The storage's segment. It moves to a new one if it has none that can be passed on."""
    with _moving:
        segment = segment_of(storage)
        if segment is None or not segment.seal.alive:
            segment = Segment.create(storage.nbytes())
            _C._move_storage(storage._anchor, _C._from_buffer(segment.view(segment.size)))
        return segment


def reduce_storage(storage: UntypedStorage, smallest: int | None = None) -> tuple[Any, ...]:
    """Pickle by reference a storage that is shared, or has at least `smallest` bytes."""
    size = storage.nbytes()
    is_wanted = smallest is not None and size >= smallest and storage.device.type == "cpu"
    if size > 0 and (is_wanted or segment_of(storage)):
        return storage_on, (share(storage), size)
    return storage.__reduce__()


# Importing glasstorch.multiprocessing extends this to storages that are not shared yet.
reduction.ForkingPickler.register(UntypedStorage, reduce_storage)
