"""Turns files into text that can be checked."""

from dataclasses import dataclass
from pathlib import Path

from agentgate.core.errors import InputError


@dataclass(frozen=True)
class FileText:
    """A file's text, as Markdown where the format has structure."""

    text: str
    path: Path | None = None
    places: tuple[tuple[int, str], ...] = ()
    """Rising offsets into `text`, each with where a person finds it ("page 3"). Empty where lines will do."""


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def read_file(path: Path) -> FileText:
    try:
        return FileText(decode(path.read_bytes()), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
