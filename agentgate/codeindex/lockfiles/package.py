"""What each reader takes and gives: a lockfile or manifest with the files around it, and the packages in it."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from agentgate.sources.library import Library

Key = TypeVar("Key")

Ecosystem = Literal["python", "npm", "cargo", "go"]
Standing = Literal["own", "locked", "installed", "nested", "declared"]
"""`own` is the project's own version. `nested` is another package's private copy. `declared` has a range at most."""


@dataclass(frozen=True, slots=True)
class File:
    library: Library
    path: str

    @property
    def text(self) -> str:
        text = self.library.read(self.path) if self.path in self.library.paths else ""
        if self.path in self.library.gaps:
            raise ValueError(self.library.gaps[self.path])
        return text

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    def beside(self, relative: str) -> "File | None":
        path = posixpath.normpath(posixpath.join(self.folder, relative.replace("\\", "/")))
        return File(self.library, path) if path in self.library.paths or path in self.library.gaps else None

    def above(self, name: str) -> Iterator["File"]:
        """The files of that name in this folder and in those around it, nearest first."""
        return filter(None, (self.beside("../" * up + name) for up in range(self.path.count("/") + 1)))

    def below(self, name: str) -> dict[str, "File"]:
        """The files of that name in this folder and in those within it, by the relative path of their folder."""
        prefix = posixpath.join(self.folder, "")
        paths = (path for path in self.library.paths if path.startswith(prefix) and f"/{path}".endswith(f"/{name}"))
        return {posixpath.dirname(path.removeprefix(prefix)): File(self.library, path) for path in paths}

    def relative_folder(self, other: "File") -> str:
        """From this file's folder to the other's. Empty if they are the same."""
        return "" if other.folder == self.folder else posixpath.relpath(f"/{other.folder}", f"/{self.folder}")


@dataclass(frozen=True, slots=True)
class Package:
    name: str
    version: str | None
    ecosystem: Ecosystem
    standing: Standing
    anchors: tuple[str, ...]
    """Patterns that, searched one after the other, lead to the entry. Parsers keep no line numbers."""
    workspace: str = ""
    """The folder that this version holds for, from the file's own folder."""
    path: str = ""
    """The file that has the entry. A reader gives it only if that is another file than its own."""

    def lines_in(self, text: str) -> tuple[int, int]:
        """The line of the name, and the line of the version."""
        at = 0
        for anchor in self.anchors:
            if match := re.compile(anchor, re.MULTILINE).search(text, at):
                at = match.start()
        name_line = text.count("\n", 0, at) + 1
        pattern = rf"(?<![\d.]){re.escape(self.version or '')}(?!\.?\d)"
        # In an npm lockfile the range that was asked for comes first, and may be spelt the same.
        field = self.ecosystem == "npm" and re.compile(rf"\bversion\W{{1,4}}{pattern}").search(text, at, at + 300)
        found = self.version and (field or re.compile(pattern).search(text, at) or re.search(pattern, text))
        return name_line, text.count("\n", 0, found.start()) + 1 if found else name_line


def as_used(copies: Mapping[Key, Package], uses: Iterable[tuple[str, Key]]) -> Iterator[Package]:
    """Each copy, once for each workspace that asks for it. The other copies of such a package are nested."""
    uses = dict.fromkeys(uses)
    yield from (replace(copies[key], standing="locked", workspace=workspace) for workspace, key in uses)
    used = {key for _, key in uses}
    names = {copies[key].name for key in used}
    for key, package in copies.items():
        if key not in used:
            yield replace(package, standing="nested") if package.name in names else package


def toml_name(name: str) -> str:
    return rf"""^[ \t]*["']?name["']?[ \t]*=[ \t]*["']{re.escape(name)}["']"""


def json_key(key: str) -> str:
    return rf'"{re.escape(key)}"\s*:'


def token(text: str) -> str:
    return rf"(?<![\w.-]){re.escape(text)}(?![\w-])"
