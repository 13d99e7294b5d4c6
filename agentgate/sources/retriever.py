"""An app's own search, such as a vector store's, as a source."""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from numbers import Real
from typing import Any

from pydantic import BaseModel

from agentgate.core.errors import StepFailed, ToolError, UsageError
from agentgate.core.receipts import Excerpts, Passage
from agentgate.sources.catalogue import as_file
from agentgate.sources.documents import Documents
from agentgate.sources.library import evidence_text
from agentgate.sources.source import Document, Source, answer_of
from agentgate.text.normalise import Plain
from agentgate.text.spans import with_edits
from agentgate.text.words import one_line, words
from agentgate.tools.threads import all_of, call_either, in_thread
from agentgate.tools.tool import Tool, tool
from agentgate.tools.toolbox import TIME_LIMIT

_FIRST_MESSAGE_CHARS = 20_000
_NO_SUCH_WORD = "zqxjv"


class Retriever(Source):
    """`search(query)`, sync or async, gives strings, `Document`s or LangChain's documents, best first.

    A model gets the tool `search(query)`. In a batch of up to `prefetch` claims, each is first searched for, and the
    passages go into the first message. If `search` raises, the run ends in `error`.
    """

    def __init__(
        self,
        search: Callable[[str], Iterable[Any] | AsyncIterable[Any] | Awaitable[Iterable[Any]]],
        *,
        name: str = "retriever",
        prefetch: int = 12,
    ) -> None:
        if not callable(search):
            raise UsageError("Retriever takes a function of the query, as in Retriever(retriever.invoke).")
        self.name, self._search, self._most_topics = name, search, prefetch

    def tools(self) -> Sequence[Tool]:
        return [tool(self._tool, effect="read", name="search").hiding("seconds").using(seconds=TIME_LIMIT)]

    async def prefetch(self, topics: Sequence[str], seconds: float) -> Excerpts:
        distinct = dict.fromkeys(topics)
        found = await all_of(self._find(each, seconds) for each in distinct if len(distinct) <= self._most_topics)
        kept, room = [], _FIRST_MESSAGE_CHARS
        for document in dict.fromkeys(each for rank in zip_longest(*found) for each in rank if each):
            if len(document.text) <= room:
                kept.append(document)
                room -= len(document.text)
        return self._laid_out(kept, "[Found by a search, which proves no absence.]" * bool(kept))

    async def _tool(self, query: str, seconds: float) -> Excerpts:
        """Find passages that bear on a statement or a question. Quote them as evidence."""
        found = await self._find(query, seconds)
        return self._laid_out(
            found, "" if found else "No passage. Other wording may find one, so this proves no absence."
        )

    async def _find(self, query: str, seconds: float) -> list[Document]:
        found = await self._ask(query, seconds / 2)
        if not any(any(Plain(each.text).find(query)) for each in found):
            return found
        # A stored passage may well hold the query. Only an echo also repeats a word that nobody has written.
        probe = f"{query} {_NO_SUCH_WORD}"
        answers = [each.text for each in await self._ask(probe, seconds / 2)]
        echoes = {_around(text, span) for text in answers for span in Plain(text).find(probe)}

        def without_echo(text: str) -> str:
            return with_edits(text, ((*at, "…") for at in Plain(text).find(query) if _around(text, at) in echoes))

        return [each.but(text=text) for each in found if words(text := without_echo(each.text))]

    async def _ask(self, query: str, seconds: float) -> list[Document]:
        try:
            items: Any = await answer_of(self, partial(self._items, query), seconds)
        except ToolError:  # a tool's way to say that it found nothing
            return []
        documents = (self._document(each) for each in items if each is not None)
        return [each.but(text=evidence_text(as_file(each.id or "", each.text), each.id or "")) for each in documents]

    async def _items(self, query: str) -> list[Any]:
        answer = await call_either(self._search, query)
        if isinstance(answer, AsyncIterable):
            return [each async for each in answer]
        if isinstance(answer, Documents):
            named = {path: answer.document(path) for path in answer.listing().files}
            return [each.but(id=each.id or path) for path, each in named.items()]
        is_many = isinstance(answer, Iterable) and not isinstance(answer, str | BaseModel | Mapping)
        return await in_thread(partial(list, answer)) if is_many else [answer]

    def _document(self, item: Any) -> Document:
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], Real):  # with its score
            item = item[0]
        if isinstance(item, str | Document):
            return Document(item) if isinstance(item, str) else item
        if isinstance(getattr(item, "page_content", None), str):
            origin = item.metadata.get("source") or getattr(item, "id", None)
            return Document(item.page_content, id=origin and str(origin))
        advice = "Return a list, with a string or a Document for each passage."
        raise StepFailed("source_failed", f"The source {self.name} gave a {type(item).__name__}. {advice}")

    def _laid_out(self, documents: Iterable[Document], remark: str) -> Excerpts:
        shown, passages = "", []
        for each in documents:
            origin = one_line(each.id or self.name)
            facts = [
                origin,
                each.date and f"dated {each.date}",
                each.superseded_by and f"SUPERSEDED by {each.superseded_by}",
            ]
            shown += f"[{', '.join(str(fact) for fact in facts if fact)}]\n"
            passages.append(Passage(len(shown), len(shown) + len(each.text), origin, is_retrieved=True))
            shown += f"{each.text}\n\n"
        return Excerpts((shown + remark).rstrip(), tuple(passages))


def _around(text: str, span: tuple[int, int]) -> tuple[str, ...]:
    """The words on either side, less figures such as a count of hits."""
    before, after = ([word for word in words(side) if word.isalpha()] for side in (text[: span[0]], text[span[1] :]))
    return *before[-1:], "", *after[: not before]
