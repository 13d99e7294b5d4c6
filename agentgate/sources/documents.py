"""Texts in memory as a source."""

import datetime
from collections.abc import Awaitable, Callable, Mapping, Sequence

from pydantic import ConfigDict, ValidationError

from agentgate.core.errors import InputError, ToolError, UsageError
from agentgate.core.records import Record, digest
from agentgate.formats import FileText
from agentgate.formats.notebook import notebook_as_code
from agentgate.sources.source import Listing, Source, Stamp
from agentgate.tools.tool import Tool, explain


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


def as_file(name: str, text: str) -> FileText:
    """A text is taken for Markdown unless its name ends as that of another kind of text file does."""
    _, dot, suffix = name.lower().rpartition(".")
    return FileText(text, is_markdown=not (dot and suffix.isalpha()) or suffix in ("docx", "pdf"))


class Documents(Source):
    """Named texts, such as policies or an order record. Each value is a string or a `Document`.

    `fetch(id)`, sync or async, is asked for a cited document that is not among them, and returns None if there is none.
    """

    def __init__(
        self, documents: Mapping[str, str | Document], *, name: str = "documents", fetch: Fetch | None = None
    ) -> None:
        if not isinstance(documents, Mapping):
            raise UsageError('Documents takes a mapping of names to texts, as in Documents({"policy.md": text}).')
        self.name = name
        self._fetch = fetch
        self._documents: dict[str, Document] = {}
        owners: dict[str, str] = {}
        for path, value in documents.items():
            if not isinstance(value, str | Document):
                raise UsageError(f"Documents[{path!r}] is a {type(value).__name__}. Give a string or a Document.")
            document = self._documents[path] = Document(value) if isinstance(value, str) else value
            if document.id and owners.setdefault(document.id.casefold(), path) != path:
                raise UsageError(f"{owners[document.id.casefold()]} and {path} share the id {document.id}. Change one.")
        stamps = {
            path: Stamp(len(each.text), 0, int(digest(each.text)[:15], 16)) for path, each in self._documents.items()
        }
        self._listing = Listing(stamps)

    def listing(self) -> Listing:
        return self._listing

    def read(self, path: str, stamp: Stamp) -> FileText:
        try:
            text = self._documents[path].text
            return notebook_as_code(text) if path.lower().endswith(".ipynb") else as_file(path, text)
        except InputError as error:
            raise ToolError(str(error)) from error

    def canonical(self, path: str) -> str:
        return path if path in self._documents else path.removeprefix("./").rstrip("/")

    def tools(self) -> Sequence[Tool]:
        # The tools look across all of a run's Documents, and so have to know this class.
        from agentgate.sources.document_tools import TOOLS

        return TOOLS
