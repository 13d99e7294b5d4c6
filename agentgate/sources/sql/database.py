"""A SQLite file or a PostgreSQL database as a source. Each query has a connection of its own, which can only read."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agentgate.core.errors import StepFailed, ToolError, UsageError
from agentgate.sources.sql.schema import schemas_of
from agentgate.sources.sql.source import ResultSet, SqlSession, SqlSource, too_slow
from agentgate.text.words import one_line

SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")

_MAX_VALUE_BYTES = 10_000_000
_SQLITE_URL = re.compile(r"sqlite(?:\+\w+)?:///(?P<path>[^?]+)(?:\?.*)?")
# People paste passwords with @, / and # unescaped. libpq would take part of one for the host, and name it in an error.
_POSTGRES_URL = re.compile(
    r"""postgres(?:ql)?(?:\+\w+)?://
    (?: (?P<user>[^:/?]*) (?: :(?!\d+/[^@]*\?\w+=) (?P<password>.*?) )? @ )?
    (?P<place>[^@?]*) (?: \?(?P<options>\w+=.*) )?""",
    re.VERBOSE | re.DOTALL,
)
_POSTGRES_COLUMNS = """
    SELECT n.nspname, c.relname, a.attname, format_type(a.atttypid, a.atttypmod)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind IN ('r', 'p', 'v', 'm') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    ORDER BY NOT pg_table_is_visible(c.oid), 1, 2, a.attnum"""


def split_password(url: str) -> tuple[str, dict[str, str]]:
    """A PostgreSQL URL as it may be shown and stored, and the secrets that were in it, by libpq's names."""
    if not (parts := _POSTGRES_URL.fullmatch(url)):
        raise UsageError("A database is named as in sqlite:///shop.db or postgresql://user@host/shop. Check the URL.")
    options = [each.partition("=") for each in (parts["options"] or "").split("&") if each]
    secrets = {"password": unquote(parts["password"])} if parts["password"] else {}
    secrets |= {key: unquote(value) for key, _, value in options if re.search("(?i)password|secret", key)}
    kept = "&".join("".join(each) for each in options if each[0] not in secrets)
    user = f"{parts['user'].replace('@', '%40')}@" if parts["user"] else ""
    return f"postgresql://{user}{parts['place']}" + f"?{kept}" * bool(kept), secrets


def sqlite_path(url: str) -> str | None:
    """The file that a sqlite:/// URL names."""
    return parts["path"] if (parts := _SQLITE_URL.fullmatch(url)) else None


class Database(SqlSource):
    """`sqlite:///shop.db`, a `Path` to such a file, or `postgresql://...`, which needs the extra `postgres`.

    A model is shown the schema, and reads with the tool `sql(query)`. A query gives at most `max_rows` rows, and is
    stopped after `timeout` seconds. Nothing is opened until a run needs it; if that fails, the run ends in `error`.
    """

    def __init__(
        self, url: str | os.PathLike[str], *, name: str | None = None, max_rows: int = 200, timeout: float = 10
    ) -> None:
        text = os.fspath(url) if isinstance(url, os.PathLike) else str(url)
        is_file = isinstance(url, os.PathLike) or text.lower().endswith(SQLITE_SUFFIXES)
        path = sqlite_path(text) or (text if is_file and "://" not in text else None)
        self._path = Path(path).expanduser().resolve() if path else None
        self.dialect = "sqlite" if path else "postgres"
        self._url, self._secrets = ("", {}) if path else split_password(text)
        if not path and not find_spec("psycopg"):
            raise UsageError("PostgreSQL needs the extra agentgate-verify[postgres]. Install it.")
        own_name = self._path.name if self._path else "".join(self._url.partition("?")[0].split("/")[3:])
        super().__init__(name or own_name or "database", max_rows, timeout)

    def on_disk(self, path: str) -> Path | None:
        return self._path

    def _session(self, seconds: float) -> AbstractContextManager[SqlSession]:
        return self._sqlite(self._path, seconds) if self._path else self._postgres(seconds)

    @contextmanager
    def _sqlite(self, path: Path, seconds: float) -> Iterator[SqlSession]:
        import sqlite3

        def fetch(sql: str, limit: int) -> ResultSet:
            deadline = time.monotonic() + seconds
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            try:
                cursor = connection.execute(sql)
                return [each[0] for each in cursor.description], cursor.fetchmany(limit)
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
                if code not in ("SQLITE_ERROR", "SQLITE_INTERRUPT", "SQLITE_TOOBIG", "SQLITE_MISMATCH"):
                    raise
                raise ToolError(too_slow(seconds) if code == "SQLITE_INTERRUPT" else str(error)) from None

        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=seconds)) as connection:
                connection.text_factory = partial(bytes.decode, errors="replace")  # SQLite stores any bytes as text
                connection.execute("PRAGMA query_only = ON")
                connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
                connection.execute("BEGIN")
                columns = []
                listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
                for (table,) in connection.execute(listing).fetchall():
                    with suppress(sqlite3.OperationalError):  # a broken view, or a table that needs an extension
                        about = "SELECT 'main', ?1, name, type FROM pragma_table_xinfo(?1) WHERE hidden <> 1"
                        columns += connection.execute(about, [table]).fetchall()
                yield SqlSession(schemas_of(columns), fetch)
        except sqlite3.Error as error:
            raise self._outage(f"{path}: {error}", "Check the file") from None

    @contextmanager
    def _postgres(self, seconds: float) -> Iterator[SqlSession]:
        import psycopg
        from psycopg.types.string import TextLoader

        def fetch(sql: str, limit: int) -> ResultSet:
            try:
                with connection.cursor("result") as cursor:  # on the server, which then sends only these rows
                    rows = cursor.execute(sql.encode()).fetchmany(limit)
                    return [each.name for each in cursor.description or ()], rows
            except psycopg.errors.QueryCanceled:
                raise ToolError(too_slow(seconds)) from None
            except psycopg.Error as error:
                if isinstance(error, psycopg.OperationalError) or connection.closed:
                    raise
                raise ToolError(self._masked(error.diag.message_primary or str(error))) from None

        options: dict[str, Any] = {**self._secrets, "connect_timeout": math.ceil(seconds)}
        try:
            with closing(psycopg.connect(self._url, **options)) as connection:
                connection.read_only = True
                connection.adapters.register_loader("interval", TextLoader)  # a timedelta has no months
                limit = math.ceil(seconds * 1000)
                connection.execute(f"SET LOCAL statement_timeout = {limit}; SET LOCAL lock_timeout = {limit // 2}")
                connection.execute("SET LOCAL standard_conforming_strings = on")  # as sqlglot writes them
                if connection.info.parameter_status("is_superuser") == "on":  # who could read the server's files
                    connection.execute("SET LOCAL ROLE pg_read_all_data; SET LOCAL row_security = off")
                yield SqlSession(schemas_of(connection.execute(_POSTGRES_COLUMNS)), fetch)
        except psycopg.Error as error:
            advice = "Check the server and the URL" + ", or give the password in PGPASSWORD" * (not self._secrets)
            raise self._outage(str(error), advice) from None

    def _outage(self, reason: str, advice: str) -> StepFailed:
        reason = one_line(self._masked(reason), 400)
        return StepFailed("source_failed", f"The database {self.name} cannot be read ({reason}). {advice}, and resume.")

    def _masked(self, text: str) -> str:
        for secret in filter(None, self._secrets.values()):
            text = text.replace(secret, "████")
        return text
