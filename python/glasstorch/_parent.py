"""Ends a child of multiprocessing when its parent is gone, even a parent that was killed."""

import multiprocessing
import os
import signal
import threading
import time
from multiprocessing.connection import wait

SECONDS_TO_STOP = 5.0


def end_with_parent() -> None:
    """Watch the parent from a thread, so that it does not matter what this process is busy with."""
    parent = multiprocessing.parent_process()
    if parent is not None:
        threading.Thread(target=_watch, args=(parent.sentinel, os.getppid()), daemon=True).start()


def _watch(sentinel: int, parent_id: int) -> None:
    # The sentinel alone is not enough: any process that the parent forked later holds it open.
    while not wait([sentinel], timeout=1) and os.getppid() == parent_id:
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(SECONDS_TO_STOP)
    os._exit(1)
