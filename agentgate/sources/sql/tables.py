"""CSV files, workbooks and Parquet files as a source, in a DuckDB database in memory."""

import csv
import os
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agentgate.core.errors import InputError, ToolError, UsageError
from agentgate.sources.secret_files import is_secret_name
from agentgate.sources.sql.schema import quoted, schemas_of
from agentgate.sources.sql.source import ResultSet, SqlSession, SqlSource, too_slow
from agentgate.text.words import one_line

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet")

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "memory_limit": "2GB",
}
_AS_TEXT = ("INTERVAL", "FLOAT")  # Python would make a year 360 days, and 59.9 into 59.900001525878906
_COLUMNS = """
    SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns
    ORDER BY table_name, ordinal_position"""


def has_tables_extra() -> bool:
    return all(map(find_spec, ("duckdb", "openpyxl")))


class Tables(SqlSource):
    """CSV, xlsx and Parquet files, which are read once, here. It needs the extra `tables`.

    A table is named after its file; of several sheets, each is `<file>_<sheet>`. A model is shown the schema, and reads
    with the tool `sql(query)`. A query gives at most `max_rows` rows, and is stopped after `timeout` seconds.
    """

    dialect = "duckdb"

    def __init__(
        self, *paths: str | os.PathLike[str], name: str | None = None, max_rows: int = 200, timeout: float = 10
    ) -> None:
        if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
            raise UsageError('Tables takes the paths of files, as in Tables("sales.csv", "plan.xlsx").')
        if not has_tables_extra():
            raise UsageError("Tables needs the extra agentgate-verify[tables]. Install it.")
        import duckdb

        self._paths = list(dict.fromkeys(Path(each).expanduser().absolute() for each in paths))
        super().__init__(name or ", ".join(each.name for each in self._paths), max_rows, timeout)
        self._database = duckdb.connect(config=_SETTINGS)
        notes: list[str] = []
        for path in self._paths:
            try:
                notes += self._load(path)
            except duckdb.CatalogException as error:
                raise InputError(f"The table of {path} would have the name of another. Rename one file.") from error
            except (OSError, InputError, duckdb.Error) as error:
                reason = (
                    f"{error.strerror}. Check the path." if isinstance(error, OSError) else one_line(str(error), 400)
                )
                raise InputError(f"Cannot read {path}. {reason}") from error
        self.reading_notes = tuple(notes)
        self._tables = schemas_of(self._database.execute(_COLUMNS).fetchall())
        self._database.execute(
            "SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
        )

    def on_disk(self, path: str) -> Path | None:
        return self._paths[0] if len(self._paths) == 1 else None

    def _load(self, path: Path) -> Iterator[str]:
        """Yields what a reader must know of how the file was read."""
        from tempfile import TemporaryDirectory

        from agentgate.formats.sheets import Sheet, read_sheets

        execute, stem = self._database.execute, _table_name(path.stem)
        if path.suffix.lower() not in TABLE_SUFFIXES:
            raise InputError("Save it as .csv, .xlsx or .parquet.")
        if is_secret_name(path.name):
            raise InputError("By its name it holds secrets. If it does not, rename it.")
        if path.suffix.lower() == ".parquet":
            path.stat()
            only_this_file = re.sub(r"[*?\[]", r"[\g<0>]", str(path))
            execute(f"CREATE TABLE {quoted(stem)} AS FROM read_parquet(?)", [only_this_file])
            return
        sheets, notes = read_sheets(path)
        yield from (f"{path.name}: {note}" for note in notes)
        named: dict[str, Sheet] = {}
        for title, sheet in sheets.items():
            name = f"{stem}_{_table_name(title)}" if len(sheets) > 1 else stem
            named[name := name + f"_{len(named) + 1}" * (name in named)] = sheet
            yield from (f"Table {name}: {note}" for note in sheet.notes)
            with TemporaryDirectory() as folder:  # DuckDB is slow to insert rows from Python
                with open(Path(folder, "rows.csv"), "w", encoding="utf-8", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerows(sheet.rows)
                options = "columns = ?, header = false, auto_detect = false, delim = ',', quote = '\"', escape = '\"'"
                execute(f"CREATE TABLE {quoted(name)} AS FROM read_csv(?, {options})", [file.name, sheet.columns])
        if len(named) > 1:
            first = max(named, key=lambda name: bool(named[name].rows) and len(named[name].columns) > 1)
            execute(f"CREATE VIEW {quoted(stem)} AS FROM {quoted(first)}")
            yield f"Table {stem} is another name for {first}, and lacks the other sheets."

    @contextmanager
    def _session(self, seconds: float) -> Iterator[SqlSession]:
        import duckdb

        def fetch(sql: str, limit: int) -> ResultSet:
            timer = threading.Timer(seconds, cursor.interrupt)
            timer.daemon = True
            timer.start()
            try:
                rows = cursor.sql(sql)
                columns = (f"#{at}" + "::TEXT" * (str(kind) in _AS_TEXT) for at, kind in enumerate(rows.types, 1))
                return rows.columns, rows.project(", ".join(columns)).limit(limit).fetchall()
            except duckdb.Error as error:
                raise ToolError(too_slow(seconds) if "INTERRUPT" in str(error) else one_line(str(error), 500)) from None
            finally:
                timer.cancel()

        with closing(self._database.cursor()) as cursor:
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield SqlSession(self._tables, fetch)


def _table_name(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_").lower() or "data"
