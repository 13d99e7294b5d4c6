"""What a tool call returned, kept so that code can check a quote against it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agentgate.text.normalise import Plain

CUT_OFF = "\n[Cut off at the size limit. The rest was not shown, so this proves no absence.]"


@dataclass(frozen=True, slots=True)
class QueryContext:
    """What a query says about its result."""

    text: str
    names: tuple[str, ...]
    """Of the stored tables and columns that it reads."""
    keys: tuple[tuple[str, ...], ...]
    """Values that each selected row has. Where a tuple has several, a row has one of them."""
    bounds: tuple[tuple[str, ...], ...]
    """The values of its other conditions, which need not be in the data."""
    scales: bool
    """Whether it multiplies by a unit constant."""


@dataclass(frozen=True, slots=True)
class Row:
    """A row of a query's result."""

    query: QueryContext
    labels: tuple[str, ...]
    values: tuple[tuple[int, int], ...]
    """The spans of the passage that come from the data."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A span of a tool's result that is a source's own text, as against headers, line numbers and remarks."""

    start: int
    end: int
    origin: str
    """A path or a URL."""
    line: int | None = None
    accessed: str | None = None
    row: Row | None = None
    is_retrieved: bool = False
    """It comes from a search, and is in no file that could be searched in full."""


@dataclass(frozen=True, slots=True)
class Excerpts:
    """The result of a tool that knows which parts of its answer are evidence. It may be none of it."""

    text: str
    passages: tuple[Passage, ...] = ()


@dataclass(frozen=True)
class Receipt:
    """One tool call and its result. `ok` is false if it was refused, raised or timed out."""

    id: str
    tool: str
    arguments: Mapping[str, Any]
    text: str
    ok: bool = True
    passages: tuple[Passage, ...] | None = None
    """`None` for a tool that returns plain text, where echoes and "no match" answers must be told by their look."""

    @cached_property
    def plain(self) -> Plain:
        return Plain(self.text)


def scalars(value: object) -> Iterator[str]:
    """Every string and number in a tool call's arguments."""
    if isinstance(value, (dict, list, tuple)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from scalars(each)
    elif isinstance(value, (str, int, float)) and not isinstance(value, bool) and str(value).strip():
        yield str(value).strip()
