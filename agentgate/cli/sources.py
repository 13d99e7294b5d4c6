"""What each `--source` names: a folder or a file, a table, or a database."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentgate import Database, Folder, InputError, Source, Tables
from agentgate.cli.output import complain
from agentgate.sources.sql.database import SQLITE_SUFFIXES, split_password, sqlite_path
from agentgate.sources.sql.tables import TABLE_SUFFIXES, has_tables_extra

_TEXT_TABLES = (".csv", ".tsv")
_MAX_TEXT_BYTES = 32_000_000  # a Folder reads no larger file


def is_url(source: str) -> bool:
    return "://" in source


def anchored(source: str, folder: Path) -> str:
    """With its path made absolute."""
    if path := sqlite_path(source):
        return f"sqlite:///{anchored(path, folder)}"
    return source if is_url(source) else os.path.abspath(folder / os.path.expanduser(source))


def without_password(source: str) -> str:
    return split_password(source)[0] if is_url(source) and not sqlite_path(source) else source


def sources_named(names: Sequence[str], *, has_model: bool) -> Iterator[Source]:
    """Table files make one source, so that a query can join them. A CSV is also served as the text that it is."""
    suffixes = {name: Path(name).suffix.lower() if os.path.isfile(name) else "" for name in names}
    tables = [name for name in names if suffixes[name] in TABLE_SUFFIXES and suffixes[name] not in _TEXT_TABLES]
    texts = [name for name in names if suffixes[name] in _TEXT_TABLES and has_model and has_tables_extra()]
    joined = None
    while (tables or texts) and joined is None:
        try:
            joined = Tables(*tables, *texts, name="tables")
        except InputError as error:
            if not (unread := [name for name in texts if name in str(error)]):
                raise
            complain(f"{error} It is served only as text.")
            texts.remove(unread[0])
    for name in names:
        if is_url(name) or suffixes[name] in SQLITE_SUFFIXES:
            yield Database(name)
        elif name not in tables and not (name in texts and os.path.getsize(name) > _MAX_TEXT_BYTES):
            yield Folder(name)
    yield from [joined] if joined else ()
