"""A lock that ends with its process, so that a live run can be told from a crashed one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Whether the lock was free, and so is now held. Its file lasts only as long as it does."""
    if sys.platform == "win32":  # no flock; the log's positions still let only one writer through
        yield True
        return
    import fcntl

    while True:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                break
            if os.fstat(file.fileno()).st_nlink == 0:  # its last holder removed it after it was opened here
                continue
            try:
                yield True
            finally:
                with suppress(OSError):
                    path.unlink()
            return
    yield False
