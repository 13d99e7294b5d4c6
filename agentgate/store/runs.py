"""Runs in a database: an append-only log of events for each.

Each row's digest covers the row before it, and the `runs` table holds the last digest, so an edited or missing row
shows on reading. An append names the position that it expects, so of two writers only the first gets through.
"""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self, get_args

from pydantic_core import PydanticSerializationError

from agentgate.core import machine
from agentgate.core.errors import DecisionRefused, IllegalMove, RunConflict, StoreError, UsageError
from agentgate.core.events import Event
from agentgate.core.report import Report, Status, status_of
from agentgate.core.result import Result
from agentgate.store.backend import Backend, Execute

STORE_VARIABLE = "AGENTGATE_STORE"
KINDS: Mapping[str, type[Event]] = {each.model_fields["kind"].default: each for each in get_args(Event)}

# Small events stay readable in any SQLite shell. Large ones are drafts and lists of claims, which shrink well.
_PLAIN_CHARS = 4000

# Losing one of these to a power cut would lose a verdict or a decision, or emit twice. The rest can be done again.
_FLUSHED = frozenset({"drafting", "judged", "decided", "delivery", "emitted"})
_POSTGRES = ("postgresql://", "postgres://")

# A run's status follows from the last event that moved it. Only for the two of `_OPEN_MOVES` must the machine say where
# to, so its answer is noted in `statuses` under that event's digest. Without a note, the run is replayed.
_OPEN_MOVES = ("verified", "decided")
_STATUS_AFTER = {"emitted": "emitted", "failed": "error", "doubted": "needs_human"} | dict.fromkeys(
    ("started", "drafted", "released", "resumed"), "running"
)
_LAST_MOVES = f"""
SELECT id, kind, status FROM runs
LEFT JOIN events AS move ON move.run_id = id AND move.position = (
    SELECT position FROM events WHERE run_id = id AND kind IN {(*_OPEN_MOVES, *_STATUS_AFTER)}
    ORDER BY position DESC LIMIT 1)
LEFT JOIN statuses AS note ON note.run_id = id AND note.digest = move.digest
ORDER BY number DESC"""
_ENDED = ("emitted", "rejected", "passed", "blocked")


def default_store_path() -> Path:
    """The file that $AGENTGATE_STORE names, or else `runs.db` in the user's data folder."""
    if (named := os.environ.get(STORE_VARIABLE)) and not named.startswith(_POSTGRES):
        return Path(named).expanduser()
    if os.path.isabs(data_home := os.environ.get("XDG_DATA_HOME", "")):
        return Path(data_home, "agentgate", "runs.db")
    import platformdirs

    return platformdirs.user_data_path("agentgate", appauthor=False) / "runs.db"


class Store:
    """Keeps runs in a SQLite file, for one machine, or at a `postgresql://` URL, for many. The first run sets it up.

    With no `path` it is the command line's store.
    """

    path: Path | None
    """The file; None for PostgreSQL."""
    location: str
    """The file's path, or the URL without its password."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        named = os.environ.get(STORE_VARIABLE) or str(default_store_path()) if path is None else os.fspath(path)
        if named.startswith(_POSTGRES):
            self._target, self.path = named.rstrip(), None  # a URL from a file of secrets may end in a line break
            self.location = self._backend.location
        elif named in ("", ":memory:") or re.match(r"[\s'\"]*[\w+]{2,}:/|.*\bpassword *=", named):
            # Another kind of URL is not shown, since it may hold a password.
            raise UsageError("A store is a file, such as runs.db, or a string that starts with postgresql://.")
        else:
            self._target = self.location = os.path.realpath(os.path.expanduser(named))
            self.path = Path(self.location)

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self._target,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file or the connections. The store opens them again if it is used again."""
        self._backend.close()

    def result(self, run_id: str) -> Result:
        """How a run stands: its log, replayed. `Gate.resume` takes it, and binds decisions to its draft."""
        try:
            return Result(machine.replay(self.events(run_id)))
        except (IllegalMove, DecisionRefused) as error:
            raise self._backend.damaged(f"run {run_id} does not replay ({error})") from error

    def report(self, run_id: str) -> Report:
        return self.result(run_id).report

    def runs(self, *, status: Status | None = None, limit: int | None = None) -> list[Report]:
        """The reports of the stored runs, newest first."""
        results = (each for each in map(self.result, self.run_ids(status=status)) if status in (None, each.status))
        return [each.report for each in islice(results, limit)]

    def delete(self, run_id: str) -> None:
        """Wipe one run, even an unfinished or damaged one. Raises `RunConflict` while it is at work."""
        if run_id not in self.run_ids():
            raise self._no_run(run_id)
        with self.hold(run_id):
            self._wipe([run_id])

    def prune(self, older_than: timedelta) -> list[str]:
        """Wipe the runs that ended longer ago than this, and return their ids.

        One that can still emit stays. So does a damaged one, of which that is unknown: `delete` removes either.
        """
        old = [run_id for run_id in self.run_ids() if self._ended_before(run_id, older_than)]
        self._wipe(old)  # even with nothing to delete, to finish a wipe that a reader held up
        return old

    def run_ids(self, *, status: Status | None = None) -> list[str]:
        """Newest first. With `status`, it leaves out the runs that are known, without a replay, to have another."""
        if status not in (None, *get_args(Status)):
            raise UsageError(f"A status is one of {', '.join(get_args(Status))}, not {status!r}.")
        if status:
            moves = self._backend.read(lambda execute: execute(_LAST_MOVES, ())) or ()
            return [run_id for run_id, kind, noted in moves if _STATUS_AFTER.get(kind, noted) in (status, None)]

        def listed(execute: Execute) -> list[Any]:
            # Events that have lost their run are damage, which must be seen to be deleted.
            orphans = execute("SELECT run_id FROM events EXCEPT SELECT id FROM runs", ())
            return execute("SELECT id FROM runs ORDER BY number DESC", ()) + orphans

        return [row[0] for row in self._backend.read(listed) or ()]

    def events(self, run_id: str) -> Sequence[Event]:
        """A run's whole log. Raises `StoreError` if any of it was changed or is missing."""
        _check_id(run_id)
        end, rows = self._backend.read(lambda execute: (_end(execute, run_id), _rows(execute, run_id))) or (None, [])
        if end is None and not rows:
            raise self._no_run(run_id)
        head = run_id
        for expected, (position, kind, body, recorded) in enumerate(rows):
            head = chained(head, kind, body)
            if (position, recorded) != (expected, head):
                raise self._backend.damaged(f"event {expected} of run {run_id} was changed or is missing")
        if end != (len(rows), head):
            raise self._backend.damaged(f"the end of run {run_id} was changed or is missing")
        return [self._decoded(run_id, kind, body) for _, kind, body, _ in rows]

    def append(self, run_id: str, position: int, *events: Event) -> None:
        """Add all of the events from `position` on, or none. Raises `RunConflict` if that position is taken."""
        _check_id(run_id)
        bodies = [(event.kind, _encode(event)) for event in events]

        def add(execute: Execute) -> None:
            end = _end(execute, run_id)
            length, head = end or (0, run_id)
            if end and position == 0:
                raise RunConflict(f"There is already a run {run_id} in {self.location}. Resume it, or use another id.")
            if position < length:
                raise RunConflict(f"Someone else moved run {run_id} on first. See its report, then try again.")
            if position and not end:
                raise RunConflict(f"Run {run_id} was deleted from {self.location}. Start another.")
            if position > length:
                raise self._backend.damaged(f"the end of run {run_id} is missing")
            for at, (kind, body) in enumerate(bodies, position):
                head = chained(head, kind, body)
                execute(
                    "INSERT INTO events (run_id, position, kind, body, digest) VALUES (?, ?, ?, ?, ?)",
                    (run_id, at, kind, body.encode() if isinstance(body, str) and not self.path else body, head),
                )
            execute(
                "INSERT INTO runs (id, length, head) VALUES (?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET length = excluded.length, head = excluded.head",
                (run_id, position + len(bodies), head),
            )
            if events and events[-1].kind in _OPEN_MOVES:
                self._note_status(execute, run_id, head)

        self._backend.write(run_id, add, flush=any(kind in _FLUSHED for kind, _ in bodies))

    def hold(self, run_id: str) -> AbstractContextManager[None]:
        """Be the only one at work on a stored run. Raises `RunConflict` while a live process or thread is."""
        _check_id(run_id)
        return self._backend.hold(run_id)

    @cached_property
    def _backend(self) -> Backend:
        if self.path is not None:
            from agentgate.store.sqlite import SqliteBackend

            return SqliteBackend(self.path)
        try:
            from agentgate.store.postgres import PostgresBackend
        except ImportError:
            raise UsageError("A store in PostgreSQL needs the extra agentgate-verify[postgres]. Install it.") from None
        return PostgresBackend(self._target)

    def _note_status(self, execute: Execute, run_id: str, head: str) -> None:
        try:
            state = machine.replay(self._decoded(run_id, kind, body) for _, kind, body, _ in _rows(execute, run_id))
        except (StoreError, IllegalMove, DecisionRefused):  # a listing will replay it, and say what is wrong
            return
        execute(
            "INSERT INTO statuses VALUES (?, ?, ?) "
            "ON CONFLICT (run_id) DO UPDATE SET digest = excluded.digest, status = excluded.status",
            (run_id, head, status_of(state)),
        )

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
        def delete(execute: Execute) -> None:
            for run_id in run_ids:
                execute("DELETE FROM events WHERE run_id = ?", (run_id,))
                execute("DELETE FROM statuses WHERE run_id = ?", (run_id,))
                execute("DELETE FROM runs WHERE id = ?", (run_id,))

        if run_ids:
            self._backend.write(run_ids[0], delete, flush=True)
        self._backend.scrub(rebuild=bool(run_ids))

    def _no_run(self, run_id: str) -> UsageError:
        return UsageError(f"There is no run {run_id} in {self.location}. `agentgate runs` lists the stored ones.")

    def _decoded(self, run_id: str, kind: str, body: str | bytes) -> Event:
        with suppress(KeyError, ValueError):
            text = body if isinstance(body, str) or body.startswith(b"{") else zlib.decompress(body)
            return KINDS[kind].model_validate(json.loads(text))
        raise StoreError(
            f"Run {run_id} in {self.location} has a `{kind}` event that this agentgate cannot read. "
            "It was left as it is. Upgrade agentgate."
        )


def _end(execute: Execute, run_id: str) -> tuple[int, str] | None:
    return next(iter(execute("SELECT length, head FROM runs WHERE id = ?", (run_id,))), None)


def _rows(execute: Execute, run_id: str) -> list[Any]:
    return execute("SELECT position, kind, body, digest FROM events WHERE run_id = ? ORDER BY position", (run_id,))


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
