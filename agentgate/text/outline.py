"""The shape of a draft: blocks and sentences, as offsets into its raw text."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

BlockKind = Literal["heading", "paragraph", "item", "header_row", "row", "code", "raw"]

LINE_BREAK = re.compile(r"\r\n?|\n")
_CELL_BORDER = re.compile(r"\|(?<!\\\|)")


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
    def _sentence_ends(self) -> list[int]:
        return [sentence.end for sentence in self.sentences]

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both counted from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def index_at(self, offset: int) -> int:
        """The index of the sentence that holds `offset`; between sentences, the next one; past them all, the last."""
        return min(bisect_right(self._sentence_ends, offset), len(self.sentences) - 1)

    def sentence_at(self, offset: int) -> Sentence:
        return self.sentences[self.index_at(offset)]


def cells(row: str) -> list[tuple[int, int]]:
    """The span of each cell in a row of a Markdown table, with its padding. The outer borders are optional."""
    borders = [match.start() for match in _CELL_BORDER.finditer(row)]
    edges = [*([] if 0 in borders else [-1]), *borders, *([] if len(row) - 1 in borders else [len(row)])]
    return [(left + 1, right) for left, right in pairwise(edges)]
