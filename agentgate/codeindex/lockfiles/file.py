"""A lockfile or manifest, and the way to the files around it that bear on its meaning."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from agentgate.sources.library import Library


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
        """The files of that name in this folder and in those within it, by the way to their folder."""
        prefix = posixpath.join(self.folder, "")
        paths = (path for path in self.library.paths if path.startswith(prefix) and f"/{path}".endswith(f"/{name}"))
        return {posixpath.dirname(path.removeprefix(prefix)): File(self.library, path) for path in paths}

    def way_to(self, other: "File") -> str:
        """From this file's folder to the other's. Empty if they are the same."""
        return "" if other.folder == self.folder else posixpath.relpath(f"/{other.folder}", f"/{self.folder}")
