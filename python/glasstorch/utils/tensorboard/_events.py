"""An event file. Each event is written at once, so a run that is killed loses none."""

import itertools
import os
import socket
import threading
import time
from typing import Any

from glasstorch.utils.tensorboard._library import events, records

_serial_numbers = itertools.count()


class FileWriter:
    """Appends events to a new file in `log_dir`.

    `max_queue` and `flush_secs` limit how long an event may wait, and here none waits. The writer
    of tensorboardX has a queue that `flush` does not empty, and reuses a name within a second.
    """

    def __init__(
        self, log_dir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = ""
    ) -> None:
        self._folder, self._suffix = str(log_dir), filename_suffix
        self._lock = threading.RLock()
        self._records: Any = None
        self.reopen()

    def get_logdir(self) -> str:
        """The folder of the file."""
        return self._folder

    def reopen(self) -> None:
        """Starts another file, if the last was closed."""
        with self._lock:
            if self._records is None:
                records.directory_check(self._folder)
                origin = f"{socket.gethostname()}.{os.getpid()}.{next(_serial_numbers)}"
                name = f"events.out.tfevents.{int(time.time()):010}.{origin}{self._suffix}"
                self._records = records.RecordWriter(os.path.join(self._folder, name))
                self.add_event(events.Event(file_version="brain.Event:2"))

    def add_event(self, event: Any, step: Any = None, walltime: float | None = None) -> None:
        """Writes an Event, with its step and its time, which is now by default."""
        event.wall_time = time.time() if walltime is None else walltime
        if step is not None:
            event.step = int(step)
        with self._lock:
            self.reopen()
            self._records.write(event.SerializeToString())
            self._records.flush()

    def add_summary(self, summary: Any, global_step: Any = None, walltime: Any = None) -> None:
        """Writes a Summary, whether tensorboardX or TensorBoard made it."""
        event = events.Event()
        event.summary.MergeFromString(summary.SerializeToString())
        self.add_event(event, global_step, walltime)

    def flush(self) -> None:
        """Returns at once, since every event has been written already."""

    def close(self) -> None:
        """Closes the file."""
        with self._lock:
            if self._records is not None:
                self._records.close()
                self._records = None
