"""Texts in memory as a source, with its two tools: ranked passage search, and the check of a citation."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from agentgate.calls import advice_on_messages, is_saved_history
from agentgate.core.errors import InputError, ToolError, UsageError
from agentgate.core.receipts import Excerpts
from agentgate.formats import FileText
from agentgate.formats.notebook import notebook_as_code
from agentgate.sources.catalogue import Catalogue, CitationError, as_file
from agentgate.sources.file_tools import excerpts, library_tool
from agentgate.sources.library import Library
from agentgate.sources.source import Document, Fetch, Listing, Source
from agentgate.text.normalise import Plain
from agentgate.text.words import FILLER, widen, words
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import TIME_LIMIT

_PASSAGE_CHARS = 700
_MAX_PASSAGES = 20
_CONTEXT_CHARS = 300
_STEM_LENGTH = 5
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_BREAKS = (r"\n\s*\n|\n(?=#)", r"[.!?]\s|[。！？]", r"\s")


class Documents(Source):
    """Named texts, such as policies or an order record. Each value is a string or a `Document`.

    `fetch(id)`, sync or async, is asked for a cited document that is not among them, and returns None if there is none.
    """

    may_wait = False

    def __init__(
        self, documents: Mapping[str, str | Document], *, name: str = "documents", fetch: Fetch | None = None
    ) -> None:
        if not isinstance(documents, Mapping):
            usage = 'Documents takes a mapping of names to texts, as in Documents({"policy.md": text}).'
            raise UsageError(usage + advice_on_messages(documents))
        self.name = name
        self.fetch_document = fetch
        self._documents: dict[str, Document] = {}
        owners: dict[str, str] = {}
        for path, value in documents.items():
            if not isinstance(value, str | Document):
                advice = advice_on_messages(value) or " Give a string or a Document."
                raise UsageError(f"Documents[{path!r}] is a {type(value).__name__}.{advice}")
            document = self._documents[path] = Document(value) if isinstance(value, str) else value
            if is_saved_history(document.text):
                raise UsageError(
                    f"Documents[{path!r}] is an agent's messages, so its answer would vouch for itself. "
                    "Use ToolHistory(messages)."
                )
            if document.id and owners.setdefault(document.id.casefold(), path) != path:
                raise UsageError(f"{owners[document.id.casefold()]} and {path} share the id {document.id}. Change one.")
        self._listing = Listing.of({path: each.text for path, each in self._documents.items()})

    def listing(self) -> Listing:
        return self._listing

    def read(self, path: str) -> FileText:
        try:
            text = self._documents[path].text
            return notebook_as_code(text) if path.lower().endswith(".ipynb") else as_file(path, text)
        except InputError as error:
            raise ToolError(str(error)) from error

    def document(self, path: str) -> Document:
        return self._documents[path]

    def canonical(self, path: str) -> str:
        return path if path in self._documents else super().canonical(path)

    def tools(self) -> Sequence[Tool]:
        return _TOOLS


class _Passage(NamedTuple):
    path: str
    line: int
    text: str


class _FilePassages:
    """One file's part of the index, which all runs share."""

    def __init__(self, path: str, text: str) -> None:
        self.passages = list(_passages(path, text))
        self.lengths: list[int] = []
        self.postings: dict[str, list[tuple[int, int]]] = {}
        for number, passage in enumerate(self.passages):
            counts = Counter(_terms(passage.text))
            self.lengths.append(counts.total())
            for term, count in counts.items():
                self.postings.setdefault(term, []).append((number, count))


class PassageIndex:
    """Ranks the passages of some files by BM25."""

    def __init__(self, library: Library, paths: Iterable[str]) -> None:
        self._files = [library.derived_from(path, _FilePassages) for path in paths]
        self._count = sum(len(each.passages) for each in self._files)
        self._usual_length = sum(sum(each.lengths) for each in self._files) / max(self._count, 1)

    def best(self, query: str, limit: int) -> list[_Passage]:
        scores: dict[tuple[int, int], float] = defaultdict(float)
        for term in dict.fromkeys(_terms(query)):
            holders = [(at, file) for at, file in enumerate(self._files) if term in file.postings]
            total = sum(len(file.postings[term]) for _, file in holders)
            rarity = math.log(1 + (self._count - total + 0.5) / (total + 0.5))
            for at, file in holders:
                for number, count in file.postings[term]:
                    length = _LENGTH_WEIGHT * file.lengths[number] / self._usual_length
                    scores[at, number] += rarity * count / (count + _SATURATION * (1 - _LENGTH_WEIGHT + length))
        best = heapq.nlargest(limit, sorted(scores), key=scores.__getitem__)
        return [self._files[at].passages[number] for at, number in best]


def _index_of_documents(library: Library) -> PassageIndex:
    return PassageIndex(library, library.derived(Catalogue).documents)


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
    return excerpts(found, library.derived(Catalogue).notes_on(each.path for each in found))


async def check_citation(library: Library, seconds: float, document: str, quote: str | None = None) -> Excerpts:
    """Look up a cited document: whether it exists, its date, and whether it is superseded.

    Args:
        document: Its id or name.
        quote: Words that should stand in it. They are given with their context. Without this, you get the document.
    """
    catalogue = library.derived(Catalogue)
    try:
        # Just inside the toolbox's own limit, so that a time-out is reported as this tool's.
        entry = await catalogue.resolve(document.strip("[]@ "), seconds * 0.9)
    except CitationError as error:
        raise type(error)(f"{error.code}: {error}") from error
    text = entry.document.text
    span = Plain(text).find_quotation(quote) if quote else (0, len(text))
    remark = f"[{entry.path}: {catalogue.describe(entry) or 'no id or date is known'}]"
    if span is None:
        raise ToolError(f"quote_not_found: the document exists, but those words are not in it. {remark}")
    start, end = widen(text, max(0, span[0] - _CONTEXT_CHARS), min(len(text), span[1] + _CONTEXT_CHARS))
    return excerpts([(entry.path, text.count("\n", 0, start) + 1, text[start:end])], remark)


# They look across all of a run's documents, so every `Documents` returns these same two.
_TOOLS = (library_tool(search), library_tool(check_citation, seconds=TIME_LIMIT))
