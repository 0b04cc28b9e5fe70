"""A lock between processes, which is held while a file exists."""

import os
import time


class FileBaton:
    """One process takes the baton and does some work, while the others wait for it to finish."""

    def __init__(self, lock_file_path: str, wait_seconds: float = 0.1) -> None:
        self.lock_file_path, self.wait_seconds = lock_file_path, wait_seconds

    def try_acquire(self) -> bool:
        """Takes the baton if it is free, and says whether it was."""
        try:
            open(self.lock_file_path, "x").close()
        except FileExistsError:
            return False
        return True

    def wait(self) -> None:
        """Blocks until the baton is free."""
        while os.path.exists(self.lock_file_path):
            time.sleep(self.wait_seconds)

    def release(self) -> None:
        """Frees the baton."""
        os.remove(self.lock_file_path)
