"""One package, as one file records it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

Key = TypeVar("Key")

Ecosystem = Literal["python", "npm", "cargo", "go"]
Standing = Literal["own", "locked", "installed", "nested", "declared"]
"""`own` is the project's own version. `nested` is another package's private copy. `declared` has a range at most."""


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
