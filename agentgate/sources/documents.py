"""Texts in memory as a source."""

import datetime
from collections.abc import Mapping

from agentgate.core.errors import UsageError
from agentgate.core.records import Record, digest
from agentgate.sources.source import Listing, Source, Stamp


class Document(Record):
    """A text with what a citation check needs to know of it."""

    text: str
    id: str | None = None
    date: datetime.date | None = None
    superseded_by: str | None = None

    def __init__(self, text: str, **metadata: object) -> None:
        super().__init__(**{"text": text, **metadata})


class Documents(Source):
    """Named texts, such as policies or an order record. Each value is a string or a `Document`."""

    def __init__(self, documents: Mapping[str, str | Document], *, name: str = "documents") -> None:
        self.name = name
        self._documents: dict[str, Document] = {}
        for path, value in documents.items():
            if not isinstance(value, str | Document):
                raise UsageError(f"Documents[{path!r}] is a {type(value).__name__}. Give a string or a Document.")
            self._documents[path] = Document(value) if isinstance(value, str) else value
        stamps = {
            path: Stamp(len(each.text), 0, int(digest(each.text)[:15], 16)) for path, each in self._documents.items()
        }
        self._listing = Listing(stamps)

    def listing(self) -> Listing:
        return self._listing

    def read(self, path: str, stamp: Stamp) -> str:
        return self._documents[path].text

    def canonical(self, path: str) -> str:
        return path if path in self._documents else path.removeprefix("./").rstrip("/")
