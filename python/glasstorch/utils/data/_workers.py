"""A loader's worker processes, and the main process's side of talking to them.

Each worker has one connection, on which it answers requests in the order they came. So batches
stay in order if the main process reads from workers in the order that it asked them.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import random
import signal
import sys
import threading
import time
import traceback
import weakref
from collections import deque
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import glasstorch
from glasstorch._parent import SECONDS_TO_STOP, end_with_parent
from glasstorch.utils.data import _fetch
from glasstorch.utils.data._fetch import Fetcher, WorkerInfo
from glasstorch.utils.data._transport import Packet, Parcel, Receiver, Sender, dumps

if TYPE_CHECKING:
    from glasstorch.utils.data.dataloader import DataLoader

# A message is a kind and a value. A worker answers each FETCH, and nothing else.
START_EPOCH, FETCH, STOP = "start epoch", "fetch", "stop"
BATCH, ERROR, END = "batch", "error", "end"

# Besides those that are prefetched, a training loop holds a few batches before it drops them.
BATCHES_IN_USE = 4


# In a worker


def _serve(connection: Connection, parcel: Parcel) -> None:
    """A worker's life. Threads do its reading and writing, so neither side can block the other."""
    fetcher, info, initialise, sender = parcel.contents
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the main process to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # and so is any handler that a fork brought along
    # A process that the dataset forks must not keep the connection open, and hide this one's death.
    os.register_at_fork(after_in_child=connection.close)
    end_with_parent()
    requests: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    answers: SimpleQueue[Packet] = SimpleQueue()
    stopping = threading.Event()
    threading.Thread(target=_read, args=(connection, requests, stopping), daemon=True).start()
    threading.Thread(target=_write, args=(connection, answers), daemon=True).start()

    failure = None  # An error in setting up, which becomes the answer to every request.
    try:
        _become_worker(info)
        if initialise is not None:
            initialise(info.id)
    except Exception as error:
        failure = _report(error, info.id)

    while (request := requests.get()) and not stopping.is_set():
        kind, value = request
        if kind == FETCH:
            indices, dropped = value
            sender.take_back(dropped)
            answer = sender.pack(failure) if failure else _answer(fetcher, indices, info.id, sender)
            answers.put(answer)
        elif failure is None:
            try:
                fetcher.start_epoch()
            except Exception as error:
                failure = _report(error, info.id)


def _become_worker(info: WorkerInfo) -> None:
    import numpy

    _fetch.this_worker = info
    glasstorch.set_num_threads(1)
    glasstorch.manual_seed(info.seed)
    random.seed(info.seed)
    numpy.random.seed(numpy.random.SeedSequence([info.id, info.seed - info.id]).generate_state(4))


def _read(
    connection: Connection, requests: SimpleQueue[tuple[str, Any]], stopping: threading.Event
) -> None:
    """Pass requests on until told to stop."""
    try:
        with contextlib.suppress(EOFError, OSError):
            while (request := connection.recv())[0] != STOP:
                requests.put(request)
    finally:
        stopping.set()
        requests.put((STOP, None))


def _write(connection: Connection, answers: SimpleQueue[Packet]) -> None:
    try:
        while True:
            answers.get().send(connection)
    except ConnectionError:
        pass  # The main process has finished with this worker.
    except BaseException:  # It would wait for ever for the rest of the answer.
        traceback.print_exc()
        os._exit(1)


def _answer(fetcher: Fetcher, request: Any, worker: int, sender: Sender) -> Packet:
    """Packing happens here, so that a batch that cannot be sent is reported like any error."""
    try:
        return sender.pack((BATCH, fetcher.fetch(request)))
    except Exception as error:
        has_ended = isinstance(error, StopIteration) and fetcher.stream is not None
        return sender.pack((END, None) if has_ended else _report(error, worker))


class _Verbatim(str):
    """Text that keeps its line breaks in a KeyError, which prints the repr of its argument."""

    def __repr__(self) -> str:
        return str(self)


def _report(error: Exception, worker: int) -> tuple[str, Exception]:
    """An error of the same type, if one can be made and sent, that tells the worker's traceback."""
    text = f"Caught {type(error).__name__} in DataLoader worker process {worker}.\nOriginal "
    text += "".join(traceback.format_exception(error))
    try:
        same_type = type(error)(_Verbatim(text))
        pickle.loads(pickle.dumps(same_type))
    except Exception:
        return ERROR, RuntimeError(text)
    return ERROR, same_type


# In the main process


class _Worker(NamedTuple):
    process: Any
    connection: Connection
    receiver: Receiver


def _stop(workers: list[_Worker], owner: int) -> None:
    """Let the workers finish the batch in hand, then kill any that are stuck."""
    if os.getpid() != owner:  # A forked child has a copy of the pool, which is not its to stop.
        return
    for worker in workers:
        with contextlib.suppress(OSError):
            worker.connection.send((STOP, None))
    deadline = time.monotonic() + SECONDS_TO_STOP
    for process, connection, receiver in workers:
        process.join(max(deadline - time.monotonic(), 0))
        if process.is_alive():
            process.kill()
            process.join()
        connection.close()
        receiver.segments.clear()


class WorkerPool:
    """Worker processes, which serve one epoch or, if persistent, one after another."""

    def __init__(self, loader: DataLoader[Any], fetcher: Fetcher, seed: int) -> None:
        self.timeout = loader.timeout or None
        self.in_order = loader.in_order
        self.prefetch = loader.prefetch_factor or 1
        self.is_persistent = loader.persistent_workers
        self.workers: list[_Worker] = []
        self.asked: deque[_Worker] = deque()  # One entry for each answer still to come.
        self.requests: Iterator[Any] = iter(())
        self.failure: str | None = None
        self.close = weakref.finalize(self, _stop, self.workers, os.getpid())

        import numpy.random  # noqa: F401 - once here, and not again in each forked worker

        context = loader.multiprocessing_context or multiprocessing
        for index in range(loader.num_workers):
            ours, theirs = context.Pipe()
            info = WorkerInfo(index, loader.num_workers, seed + index, fetcher.dataset)
            sender = Sender(patience=self.prefetch + BATCHES_IN_USE)
            parcel = Parcel(fetcher, info, loader.worker_init_fn, sender)
            process = context.Process(target=_serve, args=(theirs, parcel), daemon=True)
            process.start()
            theirs.close()
            self.workers.append(_Worker(process, ours, Receiver()))

    def start_epoch(self, requests: Iterator[Any]) -> None:
        """Drop what an unfinished epoch left behind, and set every worker going."""
        while self.asked:
            self._receive()
        self.requests = requests
        for worker in self.workers:
            self._send(worker, START_EPOCH, None)
        for worker in self.workers * self.prefetch:
            self._ask(worker)

    def next_batch(self) -> Any:
        """The next batch. After a dataset's error, the epoch can go on with the batch after."""
        if self.failure:  # An epoch that was cut short must not seem to have ended.
            raise RuntimeError(self.failure)
        while self.asked:
            worker, (pickled, buffers) = self._receive()
            try:
                kind, value = pickle.loads(pickled, buffers=buffers)
            except Exception as error:  # The worker must still get its next request.
                kind, value = ERROR, error
            if kind == END:
                continue
            self._ask(worker)
            if kind == ERROR:
                raise value
            return value
        if not self.is_persistent:
            self.close()
        raise StopIteration

    def _ask(self, worker: _Worker) -> None:
        try:
            request = next(self.requests)
        except StopIteration:
            return
        self._send(worker, FETCH, (request, worker.receiver.hand_back()))
        self.asked.append(worker)

    def _send(self, worker: _Worker, kind: str, value: Any) -> None:
        try:
            worker.connection.send_bytes(dumps((kind, value)))
        except OSError:
            self._fail_for(worker)

    def _receive(self) -> tuple[_Worker, tuple[bytes, list[Any]]]:
        candidates = [self.asked[0]] if self.in_order else list(self.asked)
        endings = [worker.process.sentinel for worker in self.workers]
        ready = wait([*{worker.connection for worker in candidates}, *endings], self.timeout)
        for worker in self.workers:
            if worker.process.sentinel in ready:
                self._fail_for(worker)
        if not ready:
            self._fail(f"DataLoader timed out after {self.timeout} seconds")
        worker = next(worker for worker in candidates if worker.connection in ready)
        try:
            message = worker.receiver.receive(worker.connection)
        except (EOFError, OSError):
            self._fail_for(worker)
        except BaseException:  # Ctrl-C can leave half a message, and the connection useless.
            self._abandon("DataLoader was interrupted while it was receiving a batch")
            raise
        self.asked.remove(worker)
        return worker, message

    def _fail_for(self, worker: _Worker) -> NoReturn:
        # Not join(), which would also wait for any process that the worker has forked.
        deadline = time.monotonic() + SECONDS_TO_STOP
        while (code := worker.process.exitcode) is None and time.monotonic() < deadline:
            time.sleep(0.001)
        if code is None:
            self._fail(f"DataLoader lost its worker (pid {worker.process.pid}): {sys.exception()}")
        cause = f"was killed by signal {-code}" if code < 0 else f"gave exit code {code}"
        self._fail(f"DataLoader worker (pid {worker.process.pid}) exited unexpectedly: it {cause}")

    def _fail(self, message: str) -> NoReturn:
        self._abandon(message)
        raise RuntimeError(message) from None

    def _abandon(self, failure: str) -> None:
        self.failure = failure
        self.asked.clear()
        for worker in self.workers:
            worker.process.terminate()
        self.close()
