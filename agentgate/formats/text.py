"""Text as read from a file, and bytes as text."""

from bisect import bisect_right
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

    def place_at(self, offset: int) -> str | None:
        index = bisect_right(self.places, offset, key=lambda place: place[0])
        return self.places[max(index - 1, 0)][1] if self.places else None


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 with a byte order mark, or Windows-1252. Line endings stay as they are."""
    from charset_normalizer import from_bytes

    # With a one-byte sample nothing is weighed by its looks: the first encoding that fits every byte wins.
    best = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1, threshold=9, preemptive_behaviour=False
    ).best()
    if best is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(best)
