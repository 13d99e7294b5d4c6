"""Runs in one SQLite file: an append-only log of events for each.

Each row's digest covers the row before it, and the `runs` table holds the last digest, so an edited or missing row
shows on reading. An append names the position that it expects, so of two writers only the first gets through.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self, get_args

from pydantic_core import PydanticSerializationError

from agentgate.core import machine
from agentgate.core.errors import DecisionRefused, IllegalMove, RunConflict, StoreError, UsageError
from agentgate.core.events import Event
from agentgate.core.records import digest
from agentgate.core.report import Report, Status
from agentgate.core.result import Result

if TYPE_CHECKING:
    from agentgate.store.database import Database

STORE_VARIABLE = "AGENTGATE_STORE"
KINDS: Mapping[str, type[Event]] = {each.model_fields["kind"].default: each for each in get_args(Event)}

# Small events stay readable in any SQLite shell. Large ones are drafts and lists of claims, which shrink well.
_PLAIN_CHARS = 4000

# Losing one of these to a power cut would lose a verdict or a decision, or emit twice. The rest can be done again.
_FLUSHED = frozenset({"drafting", "judged", "decided", "delivery", "emitted"})
_ENDED = ("emitted", "rejected", "passed", "blocked")


def default_store_path() -> Path:
    """Where the command line keeps its runs: $AGENTGATE_STORE, or else `runs.db` in the user's data folder."""
    if named := os.environ.get(STORE_VARIABLE):
        return Path(named).expanduser()
    if os.path.isabs(data_home := os.environ.get("XDG_DATA_HOME", "")):
        return Path(data_home, "agentgate", "runs.db")
    import platformdirs

    return platformdirs.user_data_path("agentgate", appauthor=False) / "runs.db"


class Store:
    """Keeps runs in a file that threads and processes of one machine can share. The first run creates it.

    With no `path` it is the command line's store.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        if path is not None and os.fspath(path) in ("", ":memory:"):
            raise UsageError("A store is a file. Name one, such as runs.db, or give the gate no store.")
        self.path = Path(os.path.realpath(os.path.expanduser(path or default_store_path())))

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. The store opens it again if it is used again."""
        self._database.close()

    def result(self, run_id: str) -> Result:
        """How a run stands: its log, replayed. `Gate.resume` takes it, and binds decisions to its draft."""
        try:
            return Result(machine.replay(self.events(run_id)))
        except (IllegalMove, DecisionRefused) as error:
            raise self._database.damaged(f"run {run_id} does not replay ({error})") from error

    def report(self, run_id: str) -> Report:
        return self.result(run_id).report

    def runs(self, *, status: Status | None = None, limit: int | None = None) -> list[Report]:
        """The reports of the stored runs, newest first."""
        if status not in (None, *get_args(Status)):
            raise UsageError(f"A status is one of {', '.join(get_args(Status))}, not {status!r}.")
        results = (each for each in map(self.result, self.run_ids()) if status in (None, each.status))
        return [each.report for each in islice(results, limit)]

    def delete(self, run_id: str) -> None:
        """Wipe one run from the disk, even an unfinished or damaged one. Raises `RunConflict` while it is at work."""
        if run_id not in self.run_ids():
            raise self._no_run(run_id)
        with self.hold(run_id):
            self._wipe([run_id])

    def prune(self, older_than: timedelta) -> list[str]:
        """Wipe the runs that ended longer ago than this, and return their ids.

        One that can still emit stays. So does a damaged one, of which that is unknown: `delete` removes either.
        """
        old = [run_id for run_id in self.run_ids() if self._ended_before(run_id, older_than)]
        if self.path.exists():  # even with nothing to delete, to finish a wipe that a reader held up
            self._wipe(old)
        return old

    def run_ids(self) -> list[str]:
        """Newest first."""
        with self._database.reading() as connection:
            if connection is None:
                return []
            listed = connection.execute("SELECT id FROM runs ORDER BY number DESC").fetchall()
            # Events that have lost their run are damage, which must be seen to be deleted.
            orphans = connection.execute("SELECT run_id FROM events EXCEPT SELECT id FROM runs").fetchall()
            return [row[0] for row in (*listed, *orphans)]

    def events(self, run_id: str) -> Sequence[Event]:
        """A run's whole log. Raises `StoreError` if any of it was changed or is missing."""
        _check_id(run_id)
        end, rows = None, []
        with self._database.reading() as connection:
            if connection:
                end = connection.execute("SELECT length, head FROM runs WHERE id = ?", (run_id,)).fetchone()
                query = "SELECT position, kind, body, digest FROM events WHERE run_id = ? ORDER BY position"
                rows = connection.execute(query, (run_id,)).fetchall()
        if end is None and not rows:
            raise self._no_run(run_id)
        head = run_id
        for expected, (position, kind, body, recorded) in enumerate(rows):
            head = chained(head, kind, body)
            if (position, recorded) != (expected, head):
                raise self._database.damaged(f"event {expected} of run {run_id} was changed or is missing")
        if end != (len(rows), head):
            raise self._database.damaged(f"the end of run {run_id} was changed or is missing")
        return [self._decoded(run_id, kind, body) for _, kind, body, _ in rows]

    def append(self, run_id: str, position: int, *events: Event) -> None:
        """Add all of the events from `position` on, or none. Raises `RunConflict` if that position is taken."""
        _check_id(run_id)
        bodies = [(event.kind, _encode(event)) for event in events]
        with self._database.writing(flush=any(kind in _FLUSHED for kind, _ in bodies)) as connection:
            end = connection.execute("SELECT length, head FROM runs WHERE id = ?", (run_id,)).fetchone()
            length, head = end or (0, run_id)
            if end and position == 0:
                raise RunConflict(f"There is already a run {run_id} in {self.path}. Resume it, or use another id.")
            if position < length:
                raise RunConflict(f"Someone else moved run {run_id} on first. See its report, then try again.")
            if position and not end:
                raise RunConflict(f"Run {run_id} was deleted from {self.path}. Start another.")
            if position > length:
                raise self._database.damaged(f"the end of run {run_id} is missing")
            for at, (kind, body) in enumerate(bodies, position):
                head = chained(head, kind, body)
                connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", (run_id, at, kind, body, head))
            connection.execute(
                "INSERT INTO runs (id, length, head) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET length = excluded.length, head = excluded.head",
                (run_id, position + len(bodies), head),
            )

    @contextmanager
    def hold(self, run_id: str) -> Iterator[None]:
        """Be the only one at work on a stored run. Raises `RunConflict` while a live process or thread is."""
        import filelock

        self._database.open()  # a store that cannot be written should say so before anything is paid for
        path = Path(f"{self.path}-{digest(run_id)[:16]}.lock")
        lock = filelock.FileLock(path, timeout=0, mode=0o600, thread_local=False)  # it ends with its process
        with self._database.explained():
            try:
                lock.acquire()
            except filelock.Timeout:
                raise RunConflict(f"Run {run_id} is under way elsewhere. Wait for its result.") from None
        try:
            yield
        finally:
            # Only on Windows does filelock remove the file. Removing it after the release would take the next holder's.
            if os.name != "nt":
                with suppress(OSError):
                    path.unlink()
            lock.release()

    @cached_property
    def _database(self) -> "Database":
        from agentgate.store.database import Database  # which imports sqlite3

        return Database(self.path)

    def _ended_before(self, run_id: str, age: timedelta) -> bool:
        try:
            result = self.result(run_id)
            state = result.state
            if result.status not in _ENDED:
                if not state.start.check_only or state.deliveries:
                    return False
                with self.hold(run_id):  # a check that was cut short waits for nobody, but a live one stays
                    pass
        except (StoreError, UsageError):  # damaged, live, or deleted a moment ago
            return False
        return datetime.now(UTC) - datetime.fromisoformat(state.updated_at) >= age

    def _wipe(self, run_ids: Sequence[str]) -> None:
        if run_ids:
            with self._database.writing(flush=True) as connection:
                connection.executemany("DELETE FROM events WHERE run_id = ?", zip(run_ids))
                connection.executemany("DELETE FROM runs WHERE id = ?", zip(run_ids))
        self._database.scrub(rebuild=bool(run_ids))

    def _no_run(self, run_id: str) -> UsageError:
        return UsageError(f"There is no run {run_id} in {self.path}. `agentgate runs` lists the stored ones.")

    def _decoded(self, run_id: str, kind: str, body: str | bytes) -> Event:
        with suppress(KeyError, ValueError):
            return KINDS[kind].model_validate(json.loads(body if isinstance(body, str) else zlib.decompress(body)))
        raise StoreError(
            f"Run {run_id} in {self.path} has a `{kind}` event that this agentgate cannot read. "
            "It was left as it is. Upgrade agentgate."
        )


def _check_id(run_id: object) -> None:
    if not isinstance(run_id, str) or not run_id.isprintable() or not run_id.strip():
        raise UsageError(f"A run id is a string of printable characters, not {run_id!r}.")


def _encode(event: Event) -> str | bytes:
    """Every field is written, so that a later release may change a default without changing the past."""
    try:
        text = event.model_dump_json()
    except PydanticSerializationError:  # an unpaired surrogate, as in a file name that is not UTF-8
        text = json.dumps(event.model_dump())
    return text if len(text) <= _PLAIN_CHARS else zlib.compress(text.encode(), 1)


def chained(previous: str, kind: str, body: str | bytes) -> str:
    """The digest of a row. `previous` is that of the row before or, for the first, the run's id."""
    link = hashlib.sha256(f"{previous}\n{kind}\n".encode())
    link.update(body if isinstance(body, bytes) else str(body).encode())
    return link.hexdigest()
