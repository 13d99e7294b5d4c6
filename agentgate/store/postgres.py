"""The store in PostgreSQL, which processes on many machines can share.

The owner of a run holds an advisory lock, which the server frees when the owner's connection ends. A run's writes go
through that same connection. After a reconnect its locks are taken again, and a run that has meanwhile found another
owner takes no more writes from this one.

When a connection is lost during a commit, the commit may or may not have happened. Comparing the events would not tell,
since two owners write the very same "delivery started". So each row names the write that added it, by a random id.
"""

import os
import re
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from agentgate.core.errors import StoreError, UsageError
from agentgate.store.backend import FORMAT, Backend, Execute, T, held_elsewhere
from agentgate.text.words import one_line

_Connection = psycopg.Connection[Any]

_CONNECTIONS = 4
_RETRY_SECONDS = 30
_SCHEMA = f"""
CREATE TABLE agentgate_format AS SELECT {FORMAT} AS version;
CREATE TABLE agentgate_runs (
    number bigint GENERATED ALWAYS AS IDENTITY, id text PRIMARY KEY, length integer NOT NULL, head text NOT NULL);
CREATE TABLE agentgate_events (
    run_id text, position integer, kind text NOT NULL, body bytea NOT NULL, digest text NOT NULL,
    write_id text DEFAULT current_setting('agentgate.write_id', true), PRIMARY KEY (run_id, position));
CREATE TABLE agentgate_statuses (run_id text PRIMARY KEY, digest text NOT NULL, status text NOT NULL);
"""
# Either end gives up on a machine that has gone silent after about 25 s, and the server then frees its runs.
_CLIENT_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    "fallback_application_name": "agentgate",
    "client_encoding": "utf8",
}
# A wait for a lock is cut short and tried again, so that other runs get their turn on the connection.
# An owner is idle while it waits for a model, so the server must not end its session for that.
_SETTINGS = """
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
SET tcp_user_timeout = 25000; SET lock_timeout = '1s'; SET idle_in_transaction_session_timeout = '25s';
SET default_transaction_isolation = 'read committed';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout';
"""
# Advisory locks belong to the database, so the table's id keeps apart stores in different schemas.
_KEY = "hashtextextended(%s, 'agentgate_runs'::regclass::oid::bigint)"


class _Link:
    """One connection, and the runs that it owns."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.connection: _Connection | None = None
        self.held: set[str] = set()
        self.lost: set[str] = set()

    def take(self, run_id: str, connection: _Connection) -> bool:
        return bool(connection.execute(f"SELECT pg_try_advisory_lock({_KEY})", [f"own {run_id}"]).fetchall()[0][0])

    def close(self) -> None:
        if self.connection is not None:
            self.connection.close()
        self.connection = None


class PostgresBackend(Backend):
    def __init__(self, url: str) -> None:
        self._parameters: dict[str, Any] = _CLIENT_DEFAULTS | _parsed(url)
        self.location = _without_secrets(url)
        self._links = [_Link() for _ in range(_CONNECTIONS)]
        self._has_connected = self._has_tables = False
        weakref.finalize(self, _close_all, self._links)
        _open.add(self)

    def read(self, work: Callable[[Execute], T]) -> T | None:
        def attempt(connection: _Connection) -> T | None:
            if not self._is_set_up(connection):
                return None
            with connection.transaction():
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                return work(partial(_execute, connection))

        return self._retried(min(self._links, key=lambda link: link.lock.locked()), attempt)

    def write(self, run_id: str, work: Callable[[Execute], object], *, flush: bool) -> None:
        link, write_id, may_be_done = self._link_of(run_id), uuid.uuid4().hex, False

        def attempt(connection: _Connection) -> None:
            nonlocal may_be_done
            self._set_up(connection)
            with connection.transaction():
                # This also waits for an earlier attempt that the server is still committing.
                begin = f"SELECT pg_advisory_xact_lock({_KEY}), set_config('agentgate.write_id', %s, true)"
                connection.execute(begin, [f"write {run_id}", write_id])
                execute = partial(_execute, connection)
                if may_be_done and execute(
                    "SELECT 1 FROM events WHERE run_id = ? AND write_id = ?", (run_id, write_id)
                ):
                    return
                if run_id in link.lost:
                    if not link.take(run_id, connection):
                        raise held_elsewhere(run_id)
                    link.lost.remove(run_id)
                work(execute)
                may_be_done = True

        self._retried(link, attempt)

    @contextmanager
    def hold(self, run_id: str) -> Iterator[None]:
        link = self._link_of(run_id)

        def take(connection: _Connection) -> None:
            self._set_up(connection)
            if run_id in link.held or not link.take(run_id, connection):  # a connection can take its own lock twice
                raise held_elsewhere(run_id)
            link.held.add(run_id)

        self._retried(link, take)
        try:
            yield
        finally:
            with link.lock:
                link.held.discard(run_id)
                try:
                    if link.connection is not None and run_id not in link.lost:
                        link.connection.execute(f"SELECT pg_advisory_unlock({_KEY})", [f"own {run_id}"])
                except psycopg.Error:
                    link.close()  # which frees the lock too
                link.lost.discard(run_id)

    def scrub(self, *, rebuild: bool) -> None:
        """The server's own vacuum, log and backups are its administrator's."""

    def close(self) -> None:
        for link in self._links:
            with link.lock:
                link.close()

    def leave_connections(self) -> None:
        """In a forked child. Its copy of a socket would keep a dead parent's runs locked."""
        for link in self._links:
            if link.connection is not None and not link.connection.closed:
                with suppress(OSError):
                    os.close(link.connection.fileno())
                _inherited.append(link.connection)
        self._links[:] = [_Link() for _ in self._links]

    def _link_of(self, run_id: str) -> _Link:
        return self._links[hash(run_id) % len(self._links)]

    def _retried(self, link: _Link, attempt: Callable[[_Connection], T]) -> T:
        """Waits out a restart or a lock. If the server has never answered, a wrong URL is likelier: fail at once."""
        deadline, pause = time.monotonic() + _RETRY_SECONDS, 0.0
        while True:
            with link.lock:
                try:
                    return attempt(link.connection or self._connect(link))
                except psycopg.Error as error:
                    is_lost = link.connection is None or link.connection.closed
                    if is_lost:
                        link.close()
                    may_pass = self._has_connected if is_lost else isinstance(error, psycopg.errors.LockNotAvailable)
                    if not may_pass or time.monotonic() > deadline:
                        raise self._explained(error, is_lost=is_lost) from None
            time.sleep(pause)
            pause = min(2 * pause + 0.05, 1)

    def _connect(self, link: _Link) -> _Connection:
        connection = psycopg.connect(**self._parameters, autocommit=True)
        try:
            connection.execute(_SETTINGS)
            link.lost = {run_id for run_id in link.held if not link.take(run_id, connection)}
        except BaseException:
            connection.close()
            raise
        link.connection, self._has_connected = connection, True
        return connection

    def _is_set_up(self, connection: _Connection) -> bool:
        # By a query and not by `to_regclass`, whose cache may not show what another connection has just created.
        query = "SELECT 1 FROM pg_tables WHERE tablename = %s AND schemaname = ANY(current_schemas(false))"
        if not self._has_tables and connection.execute(query, ["agentgate_format"]).fetchall():
            self.check_format(connection.execute("SELECT max(version) FROM agentgate_format").fetchall()[0][0] or 0)
            self._has_tables = True
        return self._has_tables

    def _set_up(self, connection: _Connection) -> None:
        if not self._is_set_up(connection):
            with connection.transaction():
                connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('agentgate_format', 0))")
                if not self._is_set_up(connection):
                    connection.execute(_SCHEMA)

    def _explained(self, error: psycopg.Error, *, is_lost: bool) -> StoreError:
        if is_lost:
            cause = "cannot be reached. Check the server, the URL and the password (PGPASSWORD), then try again."
        elif isinstance(error, psycopg.errors.LockNotAvailable):
            cause = f"has been locked by another program for {_RETRY_SECONDS} s. Close it, then try again."
        else:
            cause = "cannot be read or written. Check its tables, its disk and this user's rights, then try again."
        said = one_line(error.diag.message_primary or str(error), 300)  # the details may quote a row
        return StoreError(f"The store {self.location} {cause} (PostgreSQL: {said})")


def _execute(connection: _Connection, query: str, values: Sequence[object]) -> list[Any]:
    """The tables have a prefix here, since the database may be the app's own."""
    cursor = connection.execute(
        re.sub(r"\b(?=(?:runs|events|statuses)\b)", "agentgate_", query).replace("?", "%s"), values
    )
    return cursor.fetchall() if cursor.description else []


def _parsed(url: str) -> dict[str, Any]:
    """A password with a bare `@` or `/` is read as part of another field, which messages would then show."""
    with suppress(psycopg.Error, UnicodeError):  # their messages quote the URL
        fields = conninfo_to_dict(url)
        host, port, name = (str(fields.get(key, "")) for key in ("host", "port", "dbname"))
        is_query_misread = re.match(r"\w+://[^/@?]*\?[^/@=]*=[^/@]*@", url)
        if not is_query_misread and "@" not in host + name and re.fullmatch(r"[\d,]*", port):
            return fields
    raise UsageError(
        "The store's URL cannot be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with signs in the password percent-encoded, as %40 for @."
    )


def _without_secrets(url: str) -> str:
    address, _, query = re.sub(r"^(\w+://[^:@/]*):[^@/]*@", r"\1@", url).partition("?")
    kept = [each for each in query.split("&") if not re.match(r"\w*(password|secret|_key)=", unquote(each))]
    return f"{address}?{'&'.join(kept)}".removesuffix("?")


def _close_all(links: Sequence[_Link]) -> None:
    for link in links:
        if not link.lock.locked():  # at exit, a thread may still be using it
            link.close()


def _after_fork() -> None:
    for backend in list(_open):
        backend.leave_connections()


_open: weakref.WeakSet[PostgresBackend] = weakref.WeakSet()
_inherited: list[_Connection] = []  # never closed, since that would end the parent's session
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
