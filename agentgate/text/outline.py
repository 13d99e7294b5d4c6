"""The structure of a draft: blocks and sentences, as offsets into its raw text. `blocks.outline` makes one."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal

from agentgate.text.normalise import STRUCK
from agentgate.text.spans import Span, with_edits

BlockKind = Literal["heading", "paragraph", "item", "header_row", "row", "code", "raw"]

LINE_BREAK = re.compile(r"\r\n?|\n")
_CELL_BORDER = re.compile(r"\|(?<!\\\|)")
# Sphinx writes a role :func:`x`, and MyST {func}`x`.
_MARKUP = re.compile(
    rf"""(?:(?<![\w`]):(?P<role>[\w:+-]{{1,30}}):|\{{(?P<myst>[\w:-]{{1,30}})\}})
         `(?P<lead>(?:[^`<>]{{1,300}}<)?[~!.]*)[^`<>]{{1,300}}(?P<trail>>?)`
       | `(?P<link>[^`]{{1,500}})`__?(?!\w) | (?P<code>``[^`]{{1,500}}``|`[^`]{{1,500}}`) | {STRUCK}""",
    re.VERBOSE,
)
_LABEL = re.compile(r"\.\. _[^:\n]+:|\{[\w-]+\} .*|\([\w-]+\)=")
_CODE_ROLES = ("attr", "class", "code", "const", "data", "deco", "envvar", "exc", "file", "func", "meth", "mod", "obj")


@dataclass(frozen=True, slots=True)
class Block:
    """A run of text without its Markdown markers (`#`, bullets, fences). `raw` is HTML or a link definition."""

    kind: BlockKind
    start: int
    end: int
    headings: tuple[str, ...]
    """Outermost first. A table's header row counts as the last heading of its rows."""
    level: int = 0
    """A heading's level, or how deep in lists the block stands."""
    language: str = ""


@dataclass(frozen=True, slots=True)
class Sentence:
    """The unit of identity between drafts: a sentence, a heading, a table row or a line of code."""

    text: str
    start: int
    end: int
    block: Block


@dataclass(frozen=True)
class Outline:
    text: str
    blocks: tuple[Block, ...]
    sentences: tuple[Sentence, ...]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_BREAK.finditer(self.text))]

    @cached_property
    def _ends_but_the_last(self) -> list[int]:
        return [sentence.end for sentence in self.sentences[:-1]]

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both counted from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def index_at(self, offset: int) -> int:
        """The index of the sentence that holds `offset`; between sentences, the next one; past them all, the last."""
        return bisect_right(self._ends_but_the_last, offset)

    def sentence_at(self, offset: int) -> Sentence:
        return self.sentences[self.index_at(offset)]


@lru_cache(8)  # a wide row is asked once for each of its cells
def cells(row: str) -> Sequence[Span]:
    """The span of each cell in a row of a Markdown table, with its padding. The outer borders are optional."""
    borders = [match.start() for match in _CELL_BORDER.finditer(row)]
    edges = [*([] if 0 in borders else [-1]), *borders, *([] if len(row) - 1 in borders else [len(row)])]
    return [(left + 1, right) for left, right in pairwise(edges)]


def cell_at(row: Sentence, offset: int) -> tuple[int, int, str]:
    """The span in the row of the cell that holds `offset`, and the title of its column."""
    spans, header = cells(row.text), row.block.headings[-1]
    column = bisect_right(spans, offset - row.start, key=lambda span: span[1])
    if column < len(spans):
        return *spans[column], "".join(header[start:end].strip() for start, end in cells(header)[column : column + 1])
    return 0, len(row.text), ""


def without_markup(outline: Outline) -> Outline:
    """The draft as the rules read it: struck-out words and the markup of roles and links become spaces."""
    prose = (block for block in outline.blocks if block.kind != "code")
    spans = [
        span
        for block in prose
        for each in _MARKUP.finditer(outline.text, block.start, block.end)
        for span in _markup_spans(each)
    ]
    spans += [found.span() for block in outline.blocks if (found := _LABEL.match(outline.text, block.start, block.end))]
    if not spans:
        return outline
    text = with_edits(outline.text, [(start, end, " " * (end - start)) for start, end in spans])
    return Outline(
        text, outline.blocks, tuple(replace(each, text=text[each.start : each.end]) for each in outline.sentences)
    )


def _markup_spans(markup: re.Match[str]) -> Iterator[Span]:
    role = markup["role"] or markup["myst"] or ""
    if role.rpartition(":")[2] in _CODE_ROLES and not role.startswith("external"):
        yield from ((markup.start(), markup.start("lead") - 1), markup.span("lead"), markup.span("trail"))
    elif markup["link"]:
        yield from ((markup.start(), markup.start("link")), (markup.end("link"), markup.end()))
    elif not markup["code"]:
        yield markup.span()
