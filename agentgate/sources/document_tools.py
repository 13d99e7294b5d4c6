"""What `Documents` offer beyond grep and read_file: ranked passage search, and the check of a citation."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentgate.core.errors import ToolError
from agentgate.core.receipts import Excerpts
from agentgate.sources.catalogue import Catalogue, CitationError
from agentgate.sources.file_tools import excerpts
from agentgate.sources.library import Library
from agentgate.text.normalise import Plain
from agentgate.text.words import FILLER, widen, words
from agentgate.tools.tool import tool
from agentgate.tools.toolbox import CALLER, Toolbox

_PASSAGE_CHARS = 700
_MAX_PASSAGES = 20
_CONTEXT_CHARS = 300
_STEM_LENGTH = 5
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_BREAKS = (r"\n\s*\n|\n(?=#)", r"[.!?]\s|[。！？]", r"\s")


class _Passage(NamedTuple):
    path: str
    line: int
    text: str


class PassageIndex:
    """Ranks the passages of some texts, given with their paths, by BM25."""

    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        self.passages = [passage for path, text in texts for passage in _passages(path, text)]
        self._lengths: list[int] = []
        self._postings: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, passage in enumerate(self.passages):
            counts = Counter(_terms(passage.text))
            self._lengths.append(counts.total())
            for term, count in counts.items():
                self._postings[term].append((number, count))

    def best(self, query: str, limit: int) -> list[_Passage]:
        scores: dict[int, float] = defaultdict(float)
        usual_length = sum(self._lengths) / max(len(self._lengths), 1)
        for term in dict.fromkeys(_terms(query)):
            postings = self._postings.get(term, ())
            rarity = math.log(1 + (len(self.passages) - len(postings) + 0.5) / (len(postings) + 0.5))
            for number, count in postings:
                damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * self._lengths[number] / usual_length)
                scores[number] += rarity * count / (count + damping)
        return [self.passages[number] for number in heapq.nlargest(limit, sorted(scores), key=scores.__getitem__)]


def _index_of_documents(library: Library) -> PassageIndex:
    return PassageIndex(library.texts(library.derived(Catalogue).documents))


def _terms(text: str) -> Iterator[str]:
    return (
        word if word.isdigit() else word.removesuffix("s")[:_STEM_LENGTH] for word in words(text) if word not in FILLER
    )


def _passages(path: str, text: str) -> Iterator[_Passage]:
    """Cut at the last paragraph end that fits, or else at a sentence end, or else at a space."""
    start, line = 0, 1
    while start < len(text):
        end = start + _PASSAGE_CHARS
        for form in _BREAKS if end < len(text) else ():
            if cuts := [cut.end() for cut in re.compile(form).finditer(text, start + _PASSAGE_CHARS // 4, end)]:
                end = cuts[-1]
                break
        piece = text[start:end]
        if piece.strip():
            yield _Passage(path, line + piece[: len(piece) - len(piece.lstrip())].count("\n"), piece.strip())
        start, line = end, line + piece.count("\n")


def search(library: Library, query: str, limit: int = 5) -> Excerpts:
    """Find the passages of the documents that bear most on a statement, best first. The wording may differ.

    Args:
        query: The statement, or its main words.
        limit: How many passages to give.
    """
    found = library.derived(_index_of_documents).best(query, min(max(limit, 1), _MAX_PASSAGES))
    if not found:
        return Excerpts("No passage has any of those words. Other wording may find one, so this proves no absence.")
    return excerpts(found, standings(library.derived(Catalogue), (each.path for each in found)))


def standings(catalogue: Catalogue, paths: Iterable[str]) -> str:
    entries = filter(None, map(catalogue.listed, dict.fromkeys(paths)))
    return "\n".join(f"[{entry.path}: {standing}]" for entry in entries if (standing := catalogue.standing(entry)))


async def check_citation(library: Library, caller: Toolbox, document: str, quote: str | None = None) -> Excerpts:
    """Look up a cited document: whether it exists, its date, and whether it is superseded.

    Args:
        document: Its id or name.
        quote: Words that should stand in it. They are given with their context. Without this, you get the document.
    """
    catalogue = library.derived(Catalogue)
    try:
        # Just inside the toolbox's own limit, so that a time-out is reported as this tool's.
        entry = await catalogue.resolve(document.strip("[]@ "), caller._meter.limits.tool_seconds * 0.9)
    except CitationError as error:
        raise type(error)(f"{error.code}: {error}") from error
    text = entry.document.text
    span = Plain(text).find_quotation(quote) if quote else (0, len(text))
    remark = f"[{entry.path}: {catalogue.standing(entry) or 'no id or date is known'}]"
    if span is None:
        raise ToolError(f"quote_not_found: the document exists, but those words are not in it. {remark}")
    start, end = widen(text, max(0, span[0] - _CONTEXT_CHARS), min(len(text), span[1] + _CONTEXT_CHARS))
    return excerpts([(entry.path, text.count("\n", 0, start) + 1, text[start:end])], remark)


TOOLS = (
    tool(search, effect="read").hiding("library").using(library=None),
    tool(check_citation, effect="read").hiding("library", "caller").using(library=None, caller=CALLER),
)
