"""Which document a citation names, and whether that document is still in force."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from agentgate.core.errors import ToolError
from agentgate.formats import FileText
from agentgate.sources.library import Library, evidence_text
from agentgate.sources.source import Document
from agentgate.tools.threads import call_either


class CitationError(ToolError):
    """A cited document cannot be had. `code` is a stable word for programs."""

    code = "citation_error"


class CitationNotFound(CitationError):
    """There is no such document. That is a fault of the draft."""

    code = "citation_not_found"


class CitationFetchFailed(CitationError):
    """The document could not be read. That says nothing about the draft."""

    code = "citation_fetch_failed"


class CitationTimeout(CitationError):
    """The document did not come in time. That says nothing about the draft."""

    code = "citation_timeout"


class CitedDocument(NamedTuple):
    path: str
    """As evidence names it."""
    document: Document

    @property
    def name(self) -> str:
        return self.document.id or self.path


class Catalogue:
    """Get it with `library.derived(Catalogue)`, so that one verification fetches each document once."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.fetchers = [source.fetch_document for source in library.sources if source.fetch_document]
        self.documents = {path: document for path in library.paths if (document := library.document(path))}
        self._fetched: dict[str, CitedDocument | None] = {}
        by_short_name: dict[str, list[str]] = defaultdict(list)
        for path in self.documents:
            inside = library.source_of(path)[1]
            for name in {inside, inside.rpartition("/")[2]}:
                by_short_name[name.casefold()].append(path)
        self._names = {name: paths[0] for name, paths in by_short_name.items() if len(paths) == 1}
        self._names |= {path.casefold(): path for path in self.documents}
        self.ids = {each.id: path for path, each in reversed(self.documents.items()) if each.id}
        self._names |= {name.casefold(): path for name, path in self.ids.items()}

    def listed(self, name: str) -> CitedDocument | None:
        """A document at hand, by its id, path or file name."""
        path = name if name in self.documents else self._names.get(name.casefold().removeprefix("./"))
        return CitedDocument(path, self.documents[path]) if path else self._fetched.get(name)

    def file_named(self, name: str) -> str | None:
        """The path of a file of any source. A draft leaves out the source's own name."""
        name = name.removeprefix("./")
        spellings = (name, *(f"{source.name}/{name}" for source in self._library.sources))
        return next((path for path in spellings if path in self._library.paths or path in self._library.gaps), None)

    async def resolve(self, name: str, seconds: float) -> CitedDocument:
        """The cited document, with the text that may serve as evidence. Raises a `CitationError`."""
        entry = self.listed(name)
        path = entry.path if entry else self.file_named(name)
        if path and name not in self._fetched:
            text = self._library.read(path) if path in self._library.paths else ""
            if path in self._library.gaps:
                raise CitationFetchFailed(f"{name} cannot be read: {self._library.gaps[path]}")
            return CitedDocument(path, entry.document.but(text=text) if entry else Document(text))
        if name not in self._fetched:
            self._fetched[name] = await self._fetch(name, seconds)
        if fetched := self._fetched[name]:
            return fetched
        raise CitationNotFound(f"No document has the id or name {name}.")

    async def _fetch(self, name: str, seconds: float) -> CitedDocument | None:
        for fetch in self.fetchers:
            try:
                async with asyncio.timeout(seconds):
                    answer = await call_either(fetch, name)
            except CitationNotFound:
                continue
            except CitationError:
                raise
            except TimeoutError as error:
                raise CitationTimeout(f"Fetching {name} timed out.") from error
            except Exception as error:
                raise CitationFetchFailed(f"Fetching {name} raised {error!r}.") from error
            if isinstance(answer, str | Document):
                document = Document(answer) if isinstance(answer, str) else answer
                return CitedDocument(name, document.but(text=evidence_text(as_file(name, document.text), name)))
            if answer is not None:
                raise CitationFetchFailed(f"`fetch` gave a {type(answer).__name__}, not a string, a Document or None.")
        return None

    def successors(self, entry: CitedDocument) -> list[str]:
        """What replaced a document, what replaced that, and so on. The last need not be at hand."""
        names: list[str] = []
        current: CitedDocument | None = entry
        while current and (name := current.document.superseded_by) and name not in names:
            names.append(name)
            current = self.listed(name)
        return names

    def describe(self, entry: CitedDocument) -> str:
        """A document's metadata, in words for a model."""
        document, successors = entry.document, self.successors(entry)
        facts = [
            document.id and f"id {document.id}",
            document.date and f"dated {document.date}",
            successors and f"SUPERSEDED by {successors[-1]}",
        ]
        return ", ".join(str(fact) for fact in facts if fact)

    def notes_on(self, paths: Iterable[str]) -> str:
        """A line for each of these documents that has any metadata."""
        entries = filter(None, map(self.listed, dict.fromkeys(paths)))
        return "\n".join(f"[{entry.path}: {facts}]" for entry in entries if (facts := self.describe(entry)))


def as_file(name: str, text: str) -> FileText:
    """A text is taken for Markdown unless its name ends as that of another kind of text file does."""
    _, dot, suffix = name.lower().rpartition(".")
    return FileText(text, is_markdown=not (dot and suffix.isalpha()) or suffix in ("docx", "pdf"))
