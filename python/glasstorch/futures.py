"""Values that another thread has yet to provide."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

__all__ = ["Future", "collect_all", "wait_all"]

_T = TypeVar("_T")


class Future(Generic[_T]):
    """A result or an exception that is set once. Callbacks run in the thread that sets it."""

    def __init__(self, *, devices: Sequence[Any] | None = None) -> None:
        if devices:
            raise ValueError(f"a future can wait on accelerators alone, and not on {devices}")
        self._finished, self._lock = threading.Event(), threading.Lock()
        self._callbacks: list[Callable[[Future[_T]], Any]] = []
        self._result: Any = None
        self._error: BaseException | None = None

    def done(self) -> bool:
        """Whether the result or an exception has been set."""
        return self._finished.is_set()

    def wait(self) -> _T:
        """Blocks until the future is done, and gives its value."""
        self._finished.wait()
        return self.value()

    def value(self) -> _T:
        """The result of a future that is done. If it holds an exception, that is raised."""
        if not self.done():
            raise RuntimeError("the future has no value yet; use wait()")
        if self._error is not None:
            raise self._error
        return self._result  # type: ignore[no-any-return]

    def _finish(self, result: Any, error: BaseException | None) -> None:
        with self._lock:
            if self.done():
                raise RuntimeError("a future can only be marked completed once")
            self._result, self._error = result, error
            self._finished.set()
        while self._callbacks:
            self._callbacks.pop(0)(self)

    def set_result(self, result: _T) -> None:
        """Completes the future."""
        self._finish(result, None)

    def set_exception(self, result: BaseException) -> None:
        """Completes the future with an error."""
        self._finish(None, result)

    def then(self, callback: "Callable[[Future[_T]], Any]") -> "Future[Any]":
        """A future for what `callback` makes of this one, once this one is done."""
        following: Future[Any] = Future()

        def run(finished: Future[_T]) -> None:
            try:
                result = callback(finished)
            except Exception as cause:
                error = RuntimeError(f"the callback of a future raised {cause!r}")
                error.__cause__ = cause
                following.set_exception(error)
            else:
                following.set_result(result)

        with self._lock:
            if not self.done():
                self._callbacks.append(run)
                return following
        run(self)
        return following

    def add_done_callback(self, callback: "Callable[[Future[_T]], Any]") -> None:
        """`then`, for a callback whose result and errors are of no interest."""
        self.then(callback)


def collect_all(futures: Sequence[Future[Any]]) -> Future[list[Future[Any]]]:
    """A future for the list of these futures, which is done when they all are, or one fails."""
    collected: Future[list[Future[Any]]] = Future()
    members, lock = list(futures), threading.Lock()
    remaining = len(members)

    def count(finished: Future[Any]) -> None:
        nonlocal remaining
        with lock:
            remaining -= 1
            if not collected.done() and (remaining == 0 or finished._error is not None):
                collected._finish(members, finished._error)

    if not members:
        collected.set_result([])
    for future in members:
        future.add_done_callback(count)
    return collected


def wait_all(futures: Sequence[Future[Any]]) -> list[Any]:
    """Blocks until all the futures are done, and gives their values."""
    return [future.value() for future in collect_all(futures).wait()]
