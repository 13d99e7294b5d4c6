"""Why a Chat Completions reply ended, which the OpenAI Agents SDK reads and then drops.

No hook of the SDK sees `finish_reason`, and a handoff or a provider may bring in any model. So the one method that
fetches a reply is wrapped, on its class. Outside `cut_off_texts` the wrapper only passes the reply on.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from agents import OpenAIChatCompletionsModel

from agentgate.integrations.gated import UNFINISHED

_METHOD = "_fetch_response"
_texts: ContextVar[list[str] | None] = ContextVar("agentgate_cut_off", default=None)


@contextmanager
def cut_off_texts() -> Iterator[list[str]]:
    """Collects the text of each reply in here that did not end by itself."""
    _wrap_once()
    token = _texts.set(texts := list[str]())
    try:
        yield texts
    finally:
        _texts.reset(token)


@cache
def _wrap_once() -> None:
    fetch = getattr(OpenAIChatCompletionsModel, _METHOD)

    @wraps(fetch)
    async def watched(*arguments: Any, **keywords: Any) -> Any:
        reply, texts = await fetch(*arguments, **keywords), _texts.get()
        if texts is None:
            return reply
        if isinstance(reply, tuple):
            return reply[0], _WatchedChunks(reply[1], texts)
        choices = (getattr(reply, "choices", None) or ())[:1]
        texts += [each.message.content or "" for each in choices if each.message and each.finish_reason in UNFINISHED]
        return reply

    setattr(OpenAIChatCompletionsModel, _METHOD, watched)


class _WatchedChunks:
    def __init__(self, chunks: Any, texts: list[str]) -> None:
        self._chunks, self._texts = chunks, texts

    def __getattr__(self, name: str) -> Any:
        return getattr(self._chunks, name)

    async def __aiter__(self) -> AsyncIterator[Any]:
        pieces = []
        async for chunk in self._chunks:
            for choice in (chunk.choices or ())[:1]:
                pieces.append((choice.delta and choice.delta.content) or "")
                if choice.finish_reason in UNFINISHED:
                    self._texts.append("".join(pieces))
            yield chunk
