"""The store in a SQLite file: its permissions, its format check, its connections and its locks."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from agentgate.core.errors import StoreError
from agentgate.core.records import digest
from agentgate.store.backend import ELSEWHERE, FORMAT, Backend, Execute, T, held_elsewhere

APPLICATION_ID = int.from_bytes(b"AgGt")
SCHEMA = (
    "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, length INTEGER NOT NULL, "
    "head TEXT NOT NULL)",
    "CREATE TABLE events (run_id TEXT NOT NULL, position INTEGER NOT NULL, kind TEXT NOT NULL, body NOT NULL, "
    "digest TEXT NOT NULL, PRIMARY KEY (run_id, position))",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
# Files of release 0.1.0 lack this table. That release ignores it, so the format is the same.
_STATUSES = "statuses (run_id TEXT PRIMARY KEY, digest TEXT NOT NULL, status TEXT NOT NULL) WITHOUT ROWID"

_BUSY_SECONDS = 30
_SMALLEST_PAGE = 512
_WAL_BYTES = 4_000_000
# A scan of the whole file before the first write is cheap up to here. In a larger one, damage shows where it is met.
_SCANNED_BYTES = 4_000_000

_CAUSES = {
    sqlite3.SQLITE_NOTADB: f"is damaged, or is not an agentgate store. {ELSEWHERE}",
    sqlite3.SQLITE_CORRUPT: f"is damaged. {ELSEWHERE}",
    sqlite3.SQLITE_ERROR: f"is damaged. {ELSEWHERE}",
    sqlite3.SQLITE_FULL: "cannot be written: the disk is full. Free some space, then resume or run again.",
    sqlite3.SQLITE_IOERR: "cannot be written or read: the disk is full or failing. Put that right, then try again.",
    sqlite3.SQLITE_BUSY: f"has been locked by another program for {_BUSY_SECONDS} s. Close it, then try again.",
}
_NO_ACCESS = "cannot be opened or written. Check the path and its permissions, or name another file as the store."


class SqliteBackend(Backend):
    """Writes go through one connection that stays open, and each read through one of its own."""

    def __init__(self, path: Path) -> None:
        self.path, self.location = path, str(path)
        self._lock = threading.Lock()
        self._writer: sqlite3.Connection | None = None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            raise StoreError(f"The store {self.path} {_CAUSES.get(code, _NO_ACCESS)} (SQLite: {error})") from error
        except OSError as error:
            raise StoreError(f"The store {self.path} {_NO_ACCESS} ({error.strerror})") from error

    def read(self, work: Callable[[Execute], T]) -> T | None:
        with self._reading() as connection:
            if connection and not connection.execute("PRAGMA table_info(statuses)").fetchall():
                connection.execute(f"CREATE TEMP TABLE {_STATUSES}")
            return None if connection is None else work(_executor(connection))

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        with _forks.held_off(), self._explained():
            if not self.path.exists():
                yield None
                return
            if not self.path.is_file() or 0 < self.path.stat().st_size < _SMALLEST_PAGE:
                raise StoreError(f"The store {self.path} {_CAUSES[sqlite3.SQLITE_NOTADB]}")
            with closing(self._connect(self._read_mode())) as connection:
                connection.execute("BEGIN")
                yield connection if self._is_set_up(connection) else None

    def write(self, run_id: str, work: Callable[[Execute], object], *, flush: bool) -> None:
        with _forks.held_off(), self._lock, self._explained():
            connection = self._writer = self._writer or self._open_writer()
            if _size(f"{self.path}-wal") > _WAL_BYTES:
                self._checkpoint(connection)
            connection.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if not self._is_set_up(connection):
                    for statement in SCHEMA:
                        connection.execute(statement)
                connection.execute(f"CREATE TABLE IF NOT EXISTS {_STATUSES}")
                work(_executor(connection))

    def scrub(self, *, rebuild: bool) -> None:
        """Leave no copy of what was deleted: none in the slack of a page, and none in the WAL."""
        if not self.path.exists():
            return
        with _forks.held_off(), self._lock, self._explained():
            connection = self._writer = self._writer or self._open_writer()
            try:
                if rebuild:
                    connection.execute("VACUUM")
            finally:  # on a disk too full for the rebuild, the pages that `secure_delete` zeroed must still get out
                is_blocked = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_blocked:
            raise StoreError(
                f"Another program is reading {self.path}, so what was deleted is still on the disk. "
                "Close it, then prune again."
            )

    @contextmanager
    def hold(self, run_id: str) -> Iterator[None]:
        import filelock

        path = Path(f"{self.path}-{digest(run_id)[:16]}.lock")
        lock = filelock.FileLock(path, timeout=0, mode=0o600, thread_local=False)
        with _forks.held_off(), self._lock, self._explained():
            # A store that cannot be written should say so before anything is paid for.
            self._writer = self._writer or self._open_writer()
        with self._explained():
            try:
                lock.acquire()
            except filelock.Timeout:
                raise held_elsewhere(run_id) from None
        try:
            yield
        finally:
            # Only on Windows does filelock remove the file. Removing it after the release would take the next holder's.
            if os.name != "nt":
                with suppress(OSError):
                    path.unlink()
            lock.release()

    def close(self) -> None:
        with _forks.held_off(), self._lock:
            if self._writer is not None:
                self._writer.close()
                self._writer = None

    def _checkpoint(self, writer: sqlite3.Connection) -> None:
        """SQLite's automatic checkpoint can run beside another process's commit, and up to 3.51.2 that can corrupt the
        file (the "WAL-reset bug"). So it is turned off, and this one runs while nobody can write.
        """
        with writer, closing(self._connect("mode=rw")) as other:
            writer.execute("BEGIN IMMEDIATE")
            other.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _connect(self, access: str) -> sqlite3.Connection:
        uri = f"{self.path.as_uri()}?{access}"
        connection = sqlite3.connect(
            uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync leaves the data in the drive's cache
        return connection

    def _read_mode(self) -> str:
        """Read-write access would fold a leftover WAL into the file, and read-only would leave a new WAL behind."""
        if os.path.exists(f"{self.path}-wal"):
            return "mode=ro"
        return "mode=rw" if os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK) else "immutable=1"

    def _is_set_up(self, connection: sqlite3.Connection) -> bool:
        """False for an empty file. Raises for one that is not a store of this format."""
        owner, version, tables = (
            connection.execute(query).fetchone()[0]
            for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
        )
        if (owner, version, tables) == (0, 0, 0):
            return False
        if owner != APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. It was left as it is. Name another file.")
        self.check_format(version)
        return True

    def _open_writer(self) -> sqlite3.Connection:
        with self._reading() as existing:
            is_small = existing is not None and self.path.stat().st_size <= _SCANNED_BYTES
            if existing and is_small and existing.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise self.damaged("it fails SQLite's own check")
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its side files the mode of this one. An existing file is never opened here, because closing
        # it would drop the locks that this process holds on it.
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        if not os.access(self.path, os.W_OK):  # SQLite would leave side files that are just as unwritable
            raise StoreError(f"The store {self.path} {_NO_ACCESS}")
        if self.path.stat().st_size == 0:
            self.path.chmod(0o600)
        connection = self._connect("mode=rw")
        weakref.finalize(self, _close, connection)
        _switch_to_wal(connection)
        connection.execute("PRAGMA secure_delete = ON")  # a pruned draft must not linger in free pages
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES}")  # or its size would not tell when to checkpoint
        _forks.writers.add(self)
        return connection


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0


def _executor(connection: sqlite3.Connection) -> Execute:
    return lambda query, values: connection.execute(query, values).fetchall()


def _close(connection: sqlite3.Connection) -> None:
    with _forks.held_off():  # a store's last reference may go on any thread
        connection.close()


class _ForkGuard:
    """A fork waits until no thread is inside SQLite, or the child would inherit a mutex that nobody will release.

    SQLite's file locks do not pass to a child, so neither may an open connection: the writers are closed first.
    """

    def __init__(self) -> None:
        self.writers: weakref.WeakSet[SqliteBackend] = weakref.WeakSet()
        self._changed = threading.Condition()
        self._inside = 0

    @contextmanager
    def held_off(self) -> Iterator[None]:
        with self._changed:
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    def before(self) -> None:
        self._changed.acquire()
        # The limit is for a thread that waits on a lock which another library has taken for this same fork.
        if self._changed.wait_for(lambda: not self._inside, 2 * _BUSY_SECONDS):
            for writer in list(self.writers):
                writer.close()

    def after(self) -> None:
        self._changed.release()


_forks = _ForkGuard()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_forks.before, after_in_parent=_forks.after, after_in_child=_forks.after)


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """When two processes make the switch at once, SQLite fails one of them without waiting."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
