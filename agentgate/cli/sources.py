"""What a command's arguments name: its drafts, and its sources on disk, in pipes, in databases and in git."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from agentgate import Database, Documents, Folder, GitChange, InputError, Source, Tables
from agentgate.cli.output import complain
from agentgate.formats import HTML_SUFFIXES, MARKDOWN_SUFFIXES, MAX_FILE_BYTES, FileText, read_bytes
from agentgate.sources.folder import LINK_LEADS_OUT
from agentgate.sources.sql.database import SQLITE_SUFFIXES, split_password, sqlite_path
from agentgate.sources.sql.tables import TABLE_SUFFIXES, has_tables_extra

STANDARD_INPUT = "-"

_DOCUMENTS = (*MARKDOWN_SUFFIXES, ".rst", ".txt", *HTML_SUFFIXES, ".docx", ".pdf", ".ipynb")
_OTHER_DOCUMENTS = (".adoc", ".asciidoc", ".doc", ".mdown", ".mkd", ".odt", ".org", ".qmd", ".rmd", ".rtf", ".tex")
_TEXT_TABLES = (".csv", ".tsv")
_MAX_TEXT_BYTES = 32_000_000  # the most that a Folder reads


def is_url(source: str) -> bool:
    return "://" in source


def anchored(source: str, folder: Path) -> str:
    """With its path made absolute."""
    if path := sqlite_path(source):
        return f"sqlite:///{anchored(path, folder)}"
    is_a_path = not is_url(source) and source != STANDARD_INPUT
    return os.path.abspath(folder / os.path.expanduser(source)) if is_a_path else source


def without_password(source: str) -> str:
    return split_password(source)[0] if is_url(source) and not sqlite_path(source) else source


def is_pipe(path: str) -> bool:
    return path == STANDARD_INPUT or (os.path.exists(path) and Path(path).is_fifo())


def is_standard_input(path: str) -> bool:
    try:
        return path == STANDARD_INPUT or (is_pipe(path) and os.path.samestat(os.stat(path), os.fstat(0)))
    except OSError:
        return False


def documents_in(name: str) -> list[str]:
    """The documents in a folder, or else the one that is named."""
    _refuse_url(name)
    if name == STANDARD_INPUT or not Path(name).is_dir():
        return [name]
    listing = Folder(name).listing()
    # A link could lead to any file of the machine, so it is read only when it is named.
    links = {path: why for path, why in listing.gaps.items() if why == LINK_LEADS_OUT}
    others = {path: "no reader for its format" for path in listing.files if path.lower().endswith(_OTHER_DOCUMENTS)}
    for path, why in (links | listing.skipped | others).items():
        if path.lower().endswith(_DOCUMENTS + _OTHER_DOCUMENTS) or Path(name, path).is_dir():
            complain(f"Not checked: {Path(name, path)} ({why}). Name it to check it.")
    paths = sorted({*listing.files, *listing.gaps} - links.keys())
    # A folder that cannot be opened is kept, so that it is reported as unreadable.
    if not (found := [str(Path(name, path)) for path in paths if path.lower().endswith((*_DOCUMENTS, "/"))]):
        raise InputError(f"The folder {name} holds no document ({' '.join(_DOCUMENTS)}). Name a file instead.")
    return found


def draft_named(name: str) -> Path | FileText:
    _refuse_url(name)
    return _read_pipe(name, "standard input") if name == STANDARD_INPUT else Path(name)


def _refuse_url(name: str) -> None:
    """A report would show it whole, password and all."""
    if is_url(name):
        raise InputError("A document is a file, and not a URL. Save the page first, or give a database with --source.")


def _read_pipe(path: str, name: str) -> FileText:
    if path == STANDARD_INPUT and not sys.stdin:
        raise InputError("Standard input is closed. Give a file instead.")
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as pipe:
            return read_bytes(pipe.read(MAX_FILE_BYTES + 1), name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a file instead.") from error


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
    for name in (name for name in names if not is_pipe(name)):
        if name.startswith(("http://", "https://")):
            raise InputError("--source takes no web address. Link to the page in the draft, and give --web.")
        if is_url(name) or suffixes[name] in SQLITE_SUFFIXES:
            yield Database(name)
        elif name not in tables and not (name in texts and os.path.getsize(name) > _MAX_TEXT_BYTES):
            yield Folder(name)
    yield from [joined] if joined else ()
    yield from map(_piped, filter(is_pipe, names))


def _piped(path: str) -> Documents:
    """A pipe can be read only once, so its text is kept."""
    name = Path(path).name if Path(path).suffix else "pipe"
    if not (text := _read_pipe(path, name).text).strip():
        raise InputError(f"The source {path} is a pipe that gave no text. Check the command that feeds it.")
    return Documents({name: text}, name=name)


def repository_of(sources: Iterable[str], folder: Path) -> Path:
    """One that is named as a source comes first. Otherwise it is the one around `folder`, or around a source."""
    named = [path for path in map(Path, sources) if path.is_dir()]
    around = (top for start in (folder, *named) for top in (start, *start.parents))
    return next((at for at in (*named, *around) if os.path.exists(at / ".git")), folder)


def is_part_of(change: GitChange, source: Source) -> bool:
    """Whether the change serves this folder's files already. It does not if git ignores them."""
    root, path = change.on_disk(""), source.on_disk("")
    if path is None or not path.is_dir() or not path.is_relative_to(root):
        return False
    prefix = f"{path.relative_to(root).as_posix()}/"
    return path == root or any(each.startswith(prefix) for each in change.listing().files)
