"""The base class of every source, and the types that its methods return."""

import asyncio
import datetime
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ConfigDict, ValidationError

from agentgate.core.errors import AgentgateError, StepFailed, ToolError, UsageError
from agentgate.core.receipts import Excerpts
from agentgate.core.records import Record, digest
from agentgate.formats import FileText
from agentgate.sources.cache import SourceCache
from agentgate.sources.http import WebClient
from agentgate.tools.threads import call_either
from agentgate.tools.tool import Tool, explain

T = TypeVar("T")


class Stamp(NamedTuple):
    """Changes whenever the file does. `identity` is the inode of a file on disk, and otherwise any hash or version."""

    size: int
    changed_ns: int
    identity: int


@dataclass
class Listing:
    """The files that a source has now, by path. The parts of a path are joined by `/`."""

    files: dict[str, Stamp] = field(default_factory=dict)
    gaps: dict[str, str] = field(default_factory=dict)
    """Files that should have been searched and could not be, with why. While there is one, no absence is proved."""
    has_ignored: bool = False
    """Whether `.gitignore` excluded any file."""
    skipped: dict[str, str] = field(default_factory=dict)
    """What is left out and hides nothing of the source, with why. The report names it."""
    changed: Collection[str] = ()
    """Of a source that `is_the_work`: the files that the work touched. A draft's text in them is no evidence."""
    removed: Collection[str] = ()
    """The bare names of the files and definitions that it removed. A draft may name them, so no rule fails that."""
    overview: tuple[str, ...] = ()
    """Files for a model's first message, however large the source. The first always goes in, so keep it short."""

    @classmethod
    def of(cls, texts: Mapping[str, str]) -> "Listing":
        """The listing of texts that are in memory, given by path."""
        return cls({path: Stamp(len(text), 0, int(digest(text)[:15], 16)) for path, text in texts.items()})


class Document(Record):
    """A text with what a citation check needs to know of it. `superseded_by` is another document's id or name."""

    model_config = ConfigDict(extra="forbid")  # a misspelt `superseded_by` would let an old policy through

    text: str
    id: str | None = None
    date: datetime.date | None = None
    superseded_by: str | None = None

    def __init__(self, text: str, **metadata: object) -> None:
        try:
            super().__init__(**{"text": text, **metadata})
        except ValidationError as error:
            raise UsageError(f"A Document takes text, id, date and superseded_by ({explain(error)}).") from None


Fetch = Callable[[str], str | Document | Awaitable[str | Document | None] | None]


class Source:
    """Subclass it to check drafts against data of your own. Every member is optional.

    A source with files defines `listing` and `read`. The rules then search them, and a model gets grep, read_file and
    glob. A source that can only be queried defines `tools`. Concurrent runs share a source, and may call it from
    threads, so it holds no run's state.
    """

    name: str
    """Shown in reports. Where several sources need telling apart, it starts their paths and their tools' names."""
    fetch_document: Fetch | None = None
    """Sync or async. Given the id of a cited document that is not listed, it returns the document, or None."""
    web_client: WebClient | None = None
    """Fetches the draft's links."""
    may_wait: bool = False
    """Whether `listing` or `read` may wait for a server, so that runs must not take turns. True if you define one."""
    reading_notes: Sequence[str] = ()
    """What the report must say of how the source was read."""
    is_the_work: bool = False
    """Whether it is what drafts describe. Then the Drafter's edits to it are evidence, and reopen what had failed."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls, "name") and "name" not in cls.__annotations__:  # a dataclass's field gains no default
            cls.name = cls.__name__.lower()
        nearest = next(each for each in cls.__mro__ if vars(each).keys() & {"listing", "read", "may_wait"})
        if "may_wait" not in vars(nearest):
            cls.may_wait = True

    def listing(self) -> Listing | None:
        """Asked again for each step of a run. None if this kind of source has no files."""
        return None

    def read(self, path: str) -> str | FileText:
        """The text of a listed file; empty for a binary one. Raise `ToolError` if it cannot be read."""
        raise ToolError(f"The source {self.name} lists files, but has no `read` method.")

    def tools(self) -> Sequence[Tool]:
        """Tools beyond grep, read_file and glob, each with the effect `read`.

        Sources that return the same tool share it. Different tools of one name are renamed `<source>_<tool>`.
        """
        return ()

    async def prefetch(self, topics: Sequence[str], seconds: float) -> Excerpts | None:
        """For a source that only a model can query: what a first message on these claims, or this question, shows.

        Each verification first calls it with no topics. Raise `StepFailed` if the source is down.
        """
        return None

    def document(self, path: str) -> Document | None:
        """A listed file as a document that drafts can cite, with its id, date and successor."""
        return None

    def footer_lines(self) -> Sequence[str]:
        """What a reader should have beside any draft, as of the last listing. Reports show it too."""
        return ()

    def why_not_enough(self, path: str, lines: Collection[int]) -> str | None:
        """Why these lines, which are all that a PASS cites of a file, cannot back it. None if they can."""
        return None

    def canonical(self, path: str) -> str:
        """The listed spelling of a file or folder that a model named. Raise `ToolError` to refuse the path."""
        return path.removeprefix("./").rstrip("/")

    def on_disk(self, path: str) -> Path | None:
        """Where a listed file is stored. For the empty path, the folder or the one file that the source serves.

        It lets a run exclude the draft's own file, and files that its Drafter wrote.
        """
        return None


def cache_of(source: Source) -> SourceCache:
    """It is freed with the source. A subclass need call no `__init__` for it, and may be frozen."""
    members = vars(source)
    cache: SourceCache = members.get("_shared_by_runs") or members.setdefault("_shared_by_runs", SourceCache())
    return cache


async def answer_of(source: Source, ask: Callable[[], T], seconds: float) -> T:
    """A source that fails or hangs ends the run. Were the model told, it would give a verdict on what it never saw."""
    try:
        async with asyncio.timeout(seconds * 0.9) as clock:  # before the toolbox's own limit
            answer: T = await call_either(ask)
        return answer
    except AgentgateError:
        raise
    except Exception as error:
        what = "did not answer in time" if clock.expired() else f"raised {type(error).__name__}: {error}"
        raise StepFailed("source_failed", f"The source {source.name} {what}. Mend that, and resume.") from error
