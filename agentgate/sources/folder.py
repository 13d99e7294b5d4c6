"""A folder on disk as a source: which files are listed, which are kept from every model, and how each is read."""

import os
import re
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from agentgate.core.errors import InputError, OutOfBounds, ToolError
from agentgate.formats import HTML_SUFFIXES, FileText, read_source, read_source_text
from agentgate.sources.gitignore import Ignores
from agentgate.sources.secret_files import is_secret_name
from agentgate.sources.source import Listing, Source, Stamp

LINK_LEADS_OUT = "a link that leads out of the folder"

_NEVER_LISTED = frozenset({".git", ".hg", ".svn", "__pycache__"})
_SIDECAR_PREFIXES = ("~$", "._")  # left beside a document by Word and by macOS, under the document's own suffix
_BINARY_SUFFIXES = tuple(
    f".{suffix}"
    for suffixes in (
        "png jpg jpeg gif webp ico bmp tiff mp3 mp4 mov wav ogg webm woff woff2 ttf otf eot",
        "zip gz tgz bz2 xz zst 7z tar whl jar so dylib dll exe o a pyc class wasm node mo db sqlite parquet",
    )
    for suffix in suffixes.split()
)
_DOCUMENT_SUFFIXES = (".docx", ".pdf", ".ipynb", *HTML_SUFFIXES)
_CACHED_DOCUMENTS = 256
# HTML that is part of a program is served as it stands, so that its attributes and scripts can be searched.
_MAX_HTML_DOCUMENT_BYTES = 2_000_000
_PROGRAM_FOLDERS = frozenset({"templates", "views", "static", "src", "components", "partials", "layouts"})
_TEMPLATE_MARK = re.compile(rb"\{[{%]|<%|<\?php|<template| (?:v|ng|hx)-[a-z]+=| th:[a-z]+=")
_PROSE_ELEMENT = re.compile(rb"<\0?(?:p|l\0?i|t\0?d|h\0?[1-6])\0?[\s>]", re.IGNORECASE)  # the zeros are UTF-16's

# The code in a Python environment is other people's, so only the installed names and versions are served.
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_SITES = ("lib/*/site-packages", "Lib/site-packages")
_NAME_AND_VERSION = re.compile(rb"^(?:Name|Version):.*\n", re.MULTILINE)


class Folder(Source):
    """The files under `path`, or that one file, less what git ignores, secret files and virtual environments.

    Links are followed only while they stay inside. A file larger than `max_file_bytes` is skipped and reported.
    Documents in docx, PDF and HTML are served as Markdown.
    """

    may_wait = False

    def __init__(
        self, path: str | os.PathLike[str], *, name: str | None = None, max_file_bytes: int = 32_000_000
    ) -> None:
        target = Path(path).expanduser().resolve()
        if not target.exists():
            raise InputError(f"The source {path} does not exist. Give a folder or a file.")
        self.name = name or target.name or "root"
        self._only = None if target.is_dir() else target.name
        self._root = target.parent if self._only else target
        self._max_file_bytes = max_file_bytes
        self._listed: dict[str, Stamp] = {}
        self._converted = lru_cache(_CACHED_DOCUMENTS)(self._convert)
        if self._only and is_secret_name(self._only):
            raise InputError(f"The source {path} looks like a secret file, and those are never read. Give another.")

    def __repr__(self) -> str:
        return f"Folder({str(self.on_disk(''))!r})"

    def listing(self) -> Listing:
        walk = _Walk(self._root, self._max_file_bytes)
        if self._only:
            walk.add(self._only, self._root / self._only)
        else:
            walk.everything()
        if walk.found.files == (listed := self._listed):
            walk.found.files = listed  # concurrent runs then hold one copy
        self._listed = walk.found.files
        return walk.found

    def read(self, path: str) -> str | FileText:
        if path.lower().endswith(_BINARY_SUFFIXES):
            return ""
        try:
            is_document = path.lower().endswith(_DOCUMENT_SUFFIXES)
            document = is_document and self._converted(path, _stamp(os.stat(self._root / path)))
            return document or read_source_text(self._bytes(path), path)
        except OSError as error:
            raise ToolError(f"{path} cannot be read: {error.strerror}.") from error
        except InputError as error:
            raise ToolError(f"Cannot read {path}. {error}") from error

    def _convert(self, path: str, stamp: Stamp) -> FileText | None:
        """`stamp` is part of the cache's key, so that no entry is ever stale."""
        data = self._bytes(path)
        is_html = path.lower().endswith(HTML_SUFFIXES)
        if not data or (is_html and not _is_a_page_of_prose(path, data)):
            return None
        try:
            return read_source(data, path)
        except InputError as error:
            if is_html:
                return None
            raise ToolError(str(error)) from error

    def _bytes(self, path: str) -> bytes:
        with open(f"{self._root}/{path}", "rb") as file:
            status, listed = os.fstat(file.fileno()), self._listed.get(path)
            if listed is None or status.st_ino != listed.identity:
                self.canonical(path)  # replaced since it was listed, perhaps by a link that leads out
            if status.st_size > self._max_file_bytes:
                raise ToolError(f"{path} has grown past {self._max_file_bytes:,} bytes.")
            data = file.read()
        if path.endswith("/METADATA") and any(_is_environment(self._root / at) for at in Path(path).parents[:-1]):
            # What follows the name and version is another project's README and requirements.
            return data[: max((field.end() for field in list(_NAME_AND_VERSION.finditer(data))[:2]), default=0)]
        return data

    def canonical(self, path: str) -> str:
        try:
            target = (self._root / path).resolve()
        except (OSError, ValueError, RuntimeError) as error:
            raise ToolError("That is not a usable path.") from error
        if not target.is_relative_to(self._root):
            raise OutOfBounds("Refused: that path leads outside the source.")
        inside = target.relative_to(self._root)
        if any(is_secret_name(at.name, is_folder=os.path.isdir(self._root / at)) for at in (inside, *inside.parents)):
            raise OutOfBounds("Refused: secret files are kept from every model.")
        return inside.as_posix()

    def on_disk(self, path: str) -> Path:
        return self._root / (path or self._only or "")


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)


def _stamp(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, max(status.st_mtime_ns, status.st_ctime_ns), status.st_ino)


def _is_a_page_of_prose(path: str, data: bytes) -> bool:
    return (
        len(data) <= _MAX_HTML_DOCUMENT_BYTES
        and _PROGRAM_FOLDERS.isdisjoint(path.split("/"))
        and _PROSE_ELEMENT.search(data) is not None
        and _TEMPLATE_MARK.search(data) is None
    )


class _Walk:
    """Builds one listing. Links come last, since one is served only if its target is."""

    def __init__(self, root: Path, max_file_bytes: int) -> None:
        self.root = root
        self.max_file_bytes = max_file_bytes
        self.found = Listing()
        self.links: list[str] = []

    def everything(self) -> None:
        pending = [(self.root, "", Ignores.above(self.root))]
        while pending:
            pending += reversed(list(self._visit(*pending.pop())))
        for link in self.links:
            self._follow(link)

    def _follow(self, link: str) -> None:
        target = Path(os.path.realpath(self.root / link))
        if not os.path.exists(target):
            self.found.skipped[link] = "a broken link"
        elif not target.is_relative_to(self.root):
            left_out = self.found.skipped if link.lower().endswith(_BINARY_SUFFIXES) else self.found.gaps
            left_out[link] = LINK_LEADS_OUT
        elif stamp := self.found.files.get(target.relative_to(self.root).as_posix()):
            self.found.files[link] = stamp
        else:
            self.found.skipped[link] = (
                "a link to a folder" if target.is_dir() else "a link to a file that is not listed"
            )

    def add(self, path: str, entry: "os.DirEntry[str] | Path") -> None:
        try:
            status = entry.stat()
        except OSError as error:
            self.found.gaps[path] = str(error.strerror)
            return
        if not stat.S_ISREG(status.st_mode):
            return
        if status.st_size > self.max_file_bytes and not path.lower().endswith(_BINARY_SUFFIXES):
            self.found.gaps[path] = f"larger than {self.max_file_bytes:,} bytes"
        else:
            self.found.files[path] = _stamp(status)

    def _visit(self, folder: Path, prefix: str, ignores: Ignores) -> Iterator[tuple[Path, str, Ignores]]:
        try:
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
            ignores = ignores.within(folder)
        except OSError as error:
            self.found.gaps[prefix or "."] = str(error.strerror)
            return
        if prefix and _is_environment(folder):
            self._add_installed(folder, prefix, ignores)
            return
        in_use = _open_databases([entry.name for entry in entries])
        for entry in entries:
            if entry.name in in_use or entry.name in _NEVER_LISTED or entry.name.startswith(_SIDECAR_PREFIXES):
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_secret_name(entry.name, is_folder=is_folder) or self._is_ignored(entry.path, ignores, is_folder):
                continue
            if is_folder:
                yield Path(entry.path), f"{prefix}{entry.name}/", ignores
            elif entry.is_symlink():
                self.links.append(prefix + entry.name)
            else:
                self.add(prefix + entry.name, entry)

    def _is_ignored(self, path: str, ignores: Ignores, is_folder: bool) -> bool:
        if not ignores.leaves_out(path, is_folder=is_folder):
            return False
        self.found.has_ignored = True
        if (index := ignores.index) and index.error:
            where = index.folder.relative_to(self.root).as_posix()
            self.found.skipped[where] = f"any tracked files that .gitignore matches: {index.error}"
        return True

    def _add_installed(self, environment: Path, prefix: str, ignores: Ignores) -> None:
        for file in sorted(file for site in _SITES for file in environment.glob(f"{site}/*.dist-info/METADATA")):
            # A link may lead out of the source.
            if file.resolve() == file and not self._is_ignored(str(file), ignores, is_folder=False):
                self.add(file.relative_to(self.root).as_posix(), file)
        if not self._is_ignored(str(environment / "pyvenv.cfg"), ignores, is_folder=False):
            self.found.skipped[prefix] = "a virtual environment, which gives only versions"


def _open_databases(names: list[str]) -> set[str]:
    """SQLite files in use, such as a store, with their side files. To open and close one drops this process's locks."""
    bases = {name.removesuffix("-wal") for name in names if name.endswith("-wal")}.intersection(names)
    sides = tuple(f"{base}-" for base in bases)
    return bases | {name for name in names if name.startswith(sides) and name.endswith(("-wal", "-shm", ".lock"))}
