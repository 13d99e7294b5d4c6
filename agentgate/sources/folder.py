"""A folder on disk as a source."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path

from agentgate.core.errors import InputError, OutOfBounds, ToolError
from agentgate.formats import HTML_SUFFIXES, FileText, read_source, read_source_text
from agentgate.sources.environments import as_served, installed_metadata, is_environment
from agentgate.sources.gitignore import Ignores
from agentgate.sources.library import Library
from agentgate.sources.secrets import is_secret_name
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


class Folder(Source):
    """The files under `path`, or that one file, less what git ignores, secret files and virtual environments.

    Links are followed only while they stay inside. A file larger than `max_file_bytes` is skipped and reported.
    Documents in docx, PDF and HTML are served as Markdown.
    """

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
        self._document = lru_cache(_CACHED_DOCUMENTS)(self._convert)  # by stamp, so never stale
        if self._only and is_secret_name(self._only):
            raise InputError(f"The source {path} looks like a secret file, and those are never read. Give another.")

    def __repr__(self) -> str:
        return f"Folder({str(self._root / (self._only or ''))!r})"

    def listing(self) -> Listing:
        walk = _Walk(self._root, self._max_file_bytes)
        if self._only:
            walk.add(self._only, self._root / self._only)
        else:
            walk.everything()
        return Listing(walk.files, walk.gaps, walk.has_ignored, walk.skipped)

    def read(self, path: str, stamp: Stamp) -> str | FileText:
        if path.lower().endswith(_BINARY_SUFFIXES):
            return ""
        if path.lower().endswith(_DOCUMENT_SUFFIXES) and (document := self._document(path, stamp)):
            return document
        try:
            return read_source_text(self._bytes(path, stamp), path)
        except InputError as error:
            raise ToolError(f"Cannot read {path}. {error}") from error

    def place(self, path: str, line: int) -> str | None:
        """Where a person finds a line of a document that is served as Markdown, such as "page 3"."""
        walk = _Walk(self._root, self._max_file_bytes)
        if path.lower().endswith(_DOCUMENT_SUFFIXES):
            walk.add(path, self._root / self.canonical(path))
        if path not in walk.files or not (document := self._document(path, walk.files[path])):
            return None
        return document.place_at(len(document.text) - len(document.text.split("\n", line - 1)[-1]))

    def _convert(self, path: str, stamp: Stamp) -> FileText | None:
        data = self._bytes(path, stamp)
        is_html = path.lower().endswith(HTML_SUFFIXES)
        if not data or (is_html and not _is_a_page_of_prose(path, data)):
            return None
        try:
            return read_source(data, path)
        except InputError as error:
            if is_html:
                return None
            raise ToolError(str(error)) from error

    def _bytes(self, path: str, stamp: Stamp) -> bytes:
        try:
            with open(f"{self._root}/{path}", "rb") as file:
                status = os.fstat(file.fileno())
                if status.st_ino != stamp.identity:
                    self.canonical(path)  # replaced since it was listed, perhaps by a link that leads out
                if status.st_size > self._max_file_bytes:
                    raise ToolError(f"{path} has grown past {self._max_file_bytes:,} bytes.")
                return as_served(self._root, path, file.read())
        except OSError as error:
            raise ToolError(f"{path} cannot be read: {error.strerror}.") from error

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
        return self._root / path

    def is_peer(self, path: str, under_check: Collection[str]) -> bool:
        """A file that was given as a source by itself stays one."""
        file = os.path.join(self._root, *path.split("/"))
        return not self._only and (os.path.realpath(file) if os.path.islink(file) else file) in under_check


def place_of(library: Library, locator: str) -> str | None:
    """Where a person finds `path:line`, if the path is a docx, PDF or HTML document in a folder."""
    path, _, line = locator.rpartition(":")
    if path not in library.paths or not line.isdecimal():
        return None
    source, inside = library.source_of(path)
    try:
        return source.place(inside, int(line)) if isinstance(source, Folder) else None
    except ToolError:
        return None


def _is_a_page_of_prose(path: str, data: bytes) -> bool:
    return (
        len(data) <= _MAX_HTML_DOCUMENT_BYTES
        and _PROGRAM_FOLDERS.isdisjoint(path.split("/"))
        and _PROSE_ELEMENT.search(data) is not None
        and _TEMPLATE_MARK.search(data) is None
    )


class _Walk:
    def __init__(self, root: Path, max_file_bytes: int) -> None:
        self.root = root
        self.max_file_bytes = max_file_bytes
        self.files: dict[str, Stamp] = {}
        self.gaps: dict[str, str] = {}
        self.skipped: dict[str, str] = {}
        self.has_ignored = False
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
            self.skipped[link] = "a broken link"
        elif not target.is_relative_to(self.root):
            left_out = self.skipped if link.lower().endswith(_BINARY_SUFFIXES) else self.gaps
            left_out[link] = LINK_LEADS_OUT
        elif stamp := self.files.get(target.relative_to(self.root).as_posix()):
            self.files[link] = stamp
        else:
            self.skipped[link] = "a link to a folder" if target.is_dir() else "a link to a file that is not listed"

    def add(self, path: str, entry: "os.DirEntry[str] | Path") -> None:
        try:
            status = entry.stat()
        except OSError as error:
            self.gaps[path] = str(error.strerror)
            return
        if not stat.S_ISREG(status.st_mode):
            return
        if status.st_size > self.max_file_bytes and not path.lower().endswith(_BINARY_SUFFIXES):
            self.gaps[path] = f"larger than {self.max_file_bytes:,} bytes"
        else:
            self.files[path] = Stamp(status.st_size, max(status.st_mtime_ns, status.st_ctime_ns), status.st_ino)

    def _visit(self, folder: Path, prefix: str, ignores: Ignores) -> Iterator[tuple[Path, str, Ignores]]:
        try:
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
            ignores = ignores.within(folder)
        except OSError as error:
            self.gaps[prefix or "."] = str(error.strerror)
            return
        if prefix and is_environment(folder):
            self._add_installed(folder, prefix, ignores)
            return
        in_use = _open_databases([entry.name for entry in entries])
        for entry in (entry for entry in entries if entry.name not in in_use):
            if entry.name in _NEVER_LISTED or entry.name.startswith(_SIDECAR_PREFIXES):
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_secret_name(entry.name, is_folder=is_folder):
                continue
            if self._is_ignored(entry.path, ignores, is_folder=is_folder):
                continue
            if is_folder:
                yield Path(entry.path), f"{prefix}{entry.name}/", ignores
            elif entry.is_symlink():
                self.links.append(prefix + entry.name)
            else:
                self.add(prefix + entry.name, entry)

    def _is_ignored(self, path: str, ignores: Ignores, *, is_folder: bool) -> bool:
        if not ignores.leaves_out(path, is_folder=is_folder):
            return False
        self.has_ignored = True
        if (index := ignores.index) and index.trouble:
            where = index.folder.relative_to(self.root).as_posix()
            self.skipped[where] = f"any tracked files that .gitignore matches: {index.trouble}"
        return True

    def _add_installed(self, environment: Path, prefix: str, ignores: Ignores) -> None:
        for file in installed_metadata(environment):
            if not self._is_ignored(str(file), ignores, is_folder=False):
                self.add(file.relative_to(self.root).as_posix(), file)
        if not self._is_ignored(str(environment / "pyvenv.cfg"), ignores, is_folder=False):
            self.skipped[prefix] = "a virtual environment, which gives only versions"


def _open_databases(names: list[str]) -> set[str]:
    """SQLite files in use, such as a store, with their side files. To open and close one drops this process's locks."""
    bases = {name.removesuffix("-wal") for name in names if name.endswith("-wal")}.intersection(names)
    sides = tuple(f"{base}-" for base in bases)
    return bases | {name for name in names if name.startswith(sides) and name.endswith(("-wal", "-shm", ".lock"))}
