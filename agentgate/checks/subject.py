"""The one object that a check is given."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agentgate.checks.data import Unparsed, parsed
from agentgate.core.records import CheckResult, Claim, Problem
from agentgate.core.state import DraftState
from agentgate.sources.catalogue import Catalogue
from agentgate.sources.library import Library
from agentgate.sources.source import Document
from agentgate.text.outline import Block, Outline
from agentgate.text.words import one_line
from agentgate.tools.meter import Meter

Question = tuple[Claim, Mapping[str, Document]]
Ask = Callable[[Sequence[Question], Callable[[Sequence[Claim]], None]], Awaitable[None]]
"""Has the Verifier judge each claim against its own documents alone, and hands on the verdicts as they stand."""

_CODE_SPAN = r"``[^`]{1,500}``|`[^`\n]{1,500}`"
_NUMBERING = r"^(?:\d+(?:\.\d+)*[.)]?|[ivx]+[.)]|[a-z][.)])\s+"


@dataclass(frozen=True)
class CheckContext:
    """What the gate knows besides the text. Only built-ins read it."""

    outline: Outline
    library: Library
    meter: Meter
    drafts: Sequence[DraftState] = ()
    """The run's drafts, with this one last."""
    ask: Ask | None = None
    shared: dict[object, Any] = field(default_factory=dict)
    """What one check worked out about this text and the next can use."""

    def results_of(self, name: str) -> Iterator[tuple[DraftState, CheckResult]]:
        """How a check came out before, on this draft and then on ever older ones."""
        return ((each, each.results[name]) for each in reversed(self.drafts) if name in each.results)


class Subject:
    """The draft under check."""

    def __init__(self, setting: CheckContext) -> None:
        self._setting = setting
        self._outline = setting.outline
        self._unfinished: list[Problem] = []
        """What a built-in had found when it could not go on."""

    @property
    def text(self) -> str:
        return self._outline.text

    @property
    def claims(self) -> tuple[Claim, ...]:
        """In layers 1 to 3, only the rules have judged them. From layer 4 on, each has its verdict."""
        drafts = self._setting.drafts
        return drafts[-1].claims if drafts else ()

    @cached_property
    def prose(self) -> str:
        """The text with spaces in place of its code, so that offsets are those of `text`."""
        pieces, done = [], 0
        for block in self._outline.blocks:
            if block.kind == "code":
                pieces += [self.text[done : block.start], " " * (block.end - block.start)]
                done = block.end
        return re.sub(_CODE_SPAN, lambda span: " " * len(span[0]), "".join([*pieces, self.text[done:]]))

    @cached_property
    def data(self) -> Any:
        """The text read as JSON or YAML; None if it is neither a mapping nor a list."""
        for syntax in ("json", "yaml"):
            try:
                value = parsed(self.text, syntax)
            except Unparsed:
                continue
            return value if isinstance(value, dict | list) else None
        return None

    @property
    def documents(self) -> dict[str, Document]:
        """The run's `Documents`, by the path that evidence names."""
        return dict(self._setting.library.derived(Catalogue).documents)

    def section(self, title: str) -> str | None:
        """The text under a heading, with its subsections. Case, emphasis and numbering do not count."""
        blocks = self._blocks_under(title)
        if not blocks:
            return None if blocks is None else ""
        return self.text[self.text.rfind("\n", 0, blocks[0].start) + 1 : blocks[-1].end]

    def problem(self, message: str, quote: str | None = None, *, at: int | None = None) -> Problem:
        """A problem with its line and column: those of the offset `at`, or else of the first place of `quote`."""
        at = self.text.find(quote) if at is None and quote else at
        line, column = (None, None) if at is None or at < 0 else self._outline.position(at)
        return Problem(message=message, quote=quote, line=line, column=column)

    def _blocks_under(self, title: str) -> list[Block] | None:
        wanted, level = label(title), None
        found: list[Block] | None = None
        for block in self._outline.blocks:
            if block.kind == "heading" and (level is None or block.level <= level):
                level = block.level if label(self.text[block.start : block.end]) == wanted else None
                if level is not None and found is None:
                    found = []
            elif level is not None and found is not None:
                found.append(block)
        return found


def label(text: str) -> str:
    """A heading or a field's name, without what writers vary freely."""
    bare = one_line(re.sub(r"\{#[\w-]{1,80}\}|[*`]", "", text).replace("_", " ").replace("&", " and ")).casefold()
    return re.sub(r"^\W+", "", re.sub(_NUMBERING, "", bare)).rstrip(" :：#.")


def cells(text: str, row: Block) -> list[tuple[int, str]]:
    """The offset and text of each cell of a table's row."""
    start = row.start + text.startswith("|", row.start)
    found = []
    for piece in re.split(r"(?<!\\)\|", text[start : row.end].removesuffix("|")):
        found.append((start + len(piece) - len(piece.lstrip()), piece.strip()))
        start += len(piece) + 1
    return found
