"""What every source offers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from agentgate.core.errors import ToolError
from agentgate.formats import FileText
from agentgate.tools.tool import Tool


class Stamp(NamedTuple):
    """Changes whenever the file does."""

    size: int
    changed_ns: int
    identity: int


@dataclass(frozen=True)
class Listing:
    files: dict[str, Stamp] = field(default_factory=dict)
    gaps: dict[str, str] = field(default_factory=dict)
    """Files that should have been searched and could not be, with why. While there is one, no absence is proved."""
    has_ignored: bool = False
    skipped: dict[str, str] = field(default_factory=dict)
    """What is left out and hides nothing of the source, with why. The report names it."""


class Source:
    """A source has files, or tools of its own, or both. It holds no run's state."""

    name: str

    def listing(self) -> Listing:
        return Listing()

    def read(self, path: str, stamp: Stamp) -> str | FileText:
        """The text of a listed file; empty for a binary one. Raises `ToolError` if it cannot be read."""
        raise ToolError(f"{self.name} has no files.")

    def canonical(self, path: str) -> str:
        """The listed spelling of a path that a model gave. Raises `OutOfBounds` if it leaves the source."""
        return path

    def on_disk(self, path: str) -> Path | None:
        return None

    def is_peer(self, path: str, under_check: Collection[str]) -> bool:
        """Whether a listed file is among these resolved paths of documents, and so vouches for none of the others."""
        return False

    def tools(self) -> Sequence[Tool]:
        """Tools beyond grep, read_file and glob."""
        return ()

    @cached_property
    def _worked_out(self) -> dict[tuple[object, str], tuple[str, Any]]:
        """What `Library.derived_from` has built, by builder and path, with the digest of the text that it read."""
        return {}
