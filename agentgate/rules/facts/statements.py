"""The sentences of prose sources and cited pages, found by what they mention."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from agentgate.core.outline import Sentence
from agentgate.core.records import Evidence
from agentgate.extract.outline import outline
from agentgate.rules.facts.reading import current_paths, is_prose
from agentgate.sources.library import Library
from agentgate.sources.pages import Page
from agentgate.text.words import one_line

_BLANK_LINE = re.compile(r"(\n[ \t\r]*\n)")
_HEADING = re.compile(r"^(#{1,6}) +(.+)", re.MULTILINE)
_QUOTE_CHARS = 300


@dataclass(frozen=True)
class Paragraph:
    """Parsed only once it has proved to be of interest."""

    text: str
    headings: tuple[str, ...]
    origin: str
    line: int
    accessed: str | None

    @cached_property
    def searchable(self) -> str:
        return one_line(" ".join([*self.headings, self.text])).casefold()

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [sentence for sentence in outline(self.text).sentences if sentence.block.kind != "code"]

    def evidence(self, sentence: Sentence, offset: int) -> Evidence:
        """The sentence, located at `offset` in the paragraph."""
        line = self.line + self.text.count("\n", 0, offset)
        start = max(sentence.start, min(offset - _QUOTE_CHARS // 2, sentence.end - _QUOTE_CHARS))
        return Evidence(
            locator=self.origin if self.accessed else f"{self.origin}:{line}",
            quote=self.text[start : min(sentence.end, start + _QUOTE_CHARS)],
            accessed=self.accessed,
        )


def paragraphs(text: str, origin: str, accessed: str | None = None) -> Iterator[Paragraph]:
    line, in_code = 1, False
    headings: dict[int, str] = {}
    for piece in _BLANK_LINE.split(text):
        if not in_code and piece.strip():
            yield Paragraph(piece, tuple(headings.values()), origin, line, accessed)
            for marks, title in _HEADING.findall(piece) if "#" in piece and "```" not in piece else ():
                headings = {level: each for level, each in headings.items() if level < len(marks)} | {len(marks): title}
        in_code ^= piece.count("```") % 2 == 1
        line += piece.count("\n")


def prose_of(library: Library) -> list[Paragraph]:
    paths = [path for path in library.derived(current_paths) if is_prose(library, path)]
    return [paragraph for path, text in library.texts(paths) for paragraph in paragraphs(text, path)]


def prose_on(pages: Iterable[Page]) -> list[Paragraph]:
    return [paragraph for page in pages for paragraph in paragraphs(page.text, page.url, page.accessed)]


def sentences_in(prose: Iterable[Paragraph], wanted: Callable[[str], object]) -> Iterator[tuple[Paragraph, Sentence]]:
    """Each sentence of the paragraphs whose lower-case text and headings are `wanted`."""
    return ((each, sentence) for each in prose if wanted(each.searchable) for sentence in each.sentences)
