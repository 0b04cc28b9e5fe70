"""Runs one function in several processes, and stops them all as soon as one fails."""

from __future__ import annotations

import contextlib
import multiprocessing
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from typing import Any

from glasstorch._parent import SECONDS_TO_STOP, end_with_parent

# A child writes its traceback into shared memory, which unlike a pipe never makes it wait.
_REPORT_BYTES = 1 << 16


class ProcessException(Exception):
    """The failure of child number `error_index`."""

    def __init__(self, msg: str, error_index: int, error_pid: int) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.msg, self.error_index, self.error_pid)


class ProcessRaisedException(ProcessException):
    """A child raised an exception, whose traceback is in the message."""


class ProcessExitedException(ProcessException):
    """A child was killed by a signal, or exited with a code other than 0."""

    def __init__(
        self,
        msg: str,
        error_index: int,
        error_pid: int,
        exit_code: int,
        signal_name: str | None = None,
    ) -> None:
        super().__init__(msg, error_index, error_pid)
        self.exit_code, self.signal_name = exit_code, signal_name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*super().__reduce__()[1], self.exit_code, self.signal_name)


def _run(fn: Callable[..., object], index: int, args: Sequence[Any], report: Any) -> None:
    end_with_parent()
    try:
        fn(index, *args)
    except KeyboardInterrupt:
        pass  # Ctrl-C reaches the parent too, which reports it once.
    except Exception:
        report.value = traceback.format_exc().encode(errors="replace")[1 - _REPORT_BYTES :]
        sys.exit(1)


class ProcessContext:
    """The processes of one call of `spawn`, and the buffers in which they report errors."""

    def __init__(self, processes: list[Any], error_files: list[Any]) -> None:
        self.processes, self.error_files = processes, error_files
        self.sentinels = {process.sentinel: index for index, process in enumerate(processes)}

    def pids(self) -> list[int]:
        """The children's process ids."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait for a child to end, and return whether all have.

        If it failed, the others get `grace_period` seconds before each step in stopping them, and
        its failure is raised.
        """
        ended: list[Any] = wait(list(self.sentinels), timeout) if self.sentinels else []
        for sentinel in ended:
            index = self.sentinels.pop(sentinel)
            self.processes[index].join()
            if self.processes[index].exitcode != 0:
                self._stop(grace_period)
                raise self._failure(index)
        return not self.sentinels

    def _stop(self, grace_period: float | None = None) -> None:
        steps = (
            (grace_period or 0, "terminate"),
            (SECONDS_TO_STOP if grace_period is None else grace_period, "kill"),
        )
        for seconds, step in steps:
            deadline = time.monotonic() + seconds
            for process in self.processes:
                process.join(max(deadline - time.monotonic(), 0))
                getattr(process, step)()
        for process in self.processes:
            process.join()

    def _failure(self, index: int) -> ProcessException:
        pid, code = self.processes[index].pid, self.processes[index].exitcode
        if report := self.error_files[index].value.decode(errors="replace"):
            message = f"\n\n-- Process {index} terminated with the following error:\n{report}"
            return ProcessRaisedException(message, index, pid)
        name = None if code > 0 else str(-code)
        with contextlib.suppress(ValueError):
            name = signal.Signals(-code).name
        cause = f"signal {name}" if name else f"exit code {code}"
        message = f"process {index} terminated with {cause}"
        return ProcessExitedException(message, index, pid, code, name)


class SpawnContext(ProcessContext):
    """The older name of ProcessContext."""


def start_processes(
    fn: Callable[..., object],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(index, *args)` in `nprocs` processes. Without `join`, return them at once."""
    context: Any = multiprocessing.get_context(start_method)
    reports = [context.RawArray("c", _REPORT_BYTES) for _ in range(nprocs)]
    processes = []
    try:
        for index, report in enumerate(reports):
            process = context.Process(target=_run, args=(fn, index, args, report), daemon=daemon)
            process.start()
            processes.append(process)
    except BaseException:
        ProcessContext(processes, reports)._stop()
        raise
    children = ProcessContext(processes, reports)
    while join and not children.join():
        pass
    return None if join else children


def spawn(
    fn: Callable[..., object],
    args: Sequence[Any] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """The usual name of `start_processes`."""
    return start_processes(fn, args, nprocs, join, daemon, start_method)
