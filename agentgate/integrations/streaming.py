"""An agent's streamed text as one answer, although it may begin again after a tool call or a retry."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, aclosing
from typing import Any

from agentgate import Report, Stream
from agentgate.chat import paragraphs

Write = Callable[[str | None], None]
"""Takes each piece of text as the model writes it, and None where the model starts afresh."""


async def each_paragraph_once(
    ask: Callable[[Write], Coroutine[Any, Any, str]], max_chars: int
) -> AsyncGenerator[str, None]:
    """Whole paragraphs as they are written, and then the rest of the output that `ask` returns.

    Text that ends a reply waits for that output, since only then is it known not to be cut off or superseded.
    """
    written: asyncio.Queue[str | None] = asyncio.Queue()
    agent = asyncio.create_task(ask(written.put_nowait))
    agent.add_done_callback(lambda _: written.put_nowait(None))
    sent: Counter[str] = Counter()
    has_ended = False

    async def reply(is_output: bool) -> AsyncIterator[str]:
        nonlocal has_ended
        if is_output:
            yield agent.result()
        while not is_output and (piece := await written.get()) is not None:
            yield piece
        has_ended = True

    try:
        is_output = False
        while not is_output:
            is_output, has_ended, seen = agent.done() and written.empty(), False, Counter[str]()
            async with aclosing(paragraphs(reply(is_output), max_chars)) as whole:
                async for paragraph in whole:
                    seen[key := paragraph.strip()] += 1
                    if seen[key] > sent[key] and (is_output or not has_ended):
                        sent[key] += 1
                        yield paragraph
    finally:
        agent.cancel()
        await asyncio.gather(agent, return_exceptions=True)


class AgentStream(Stream):
    """A `Stream` that reads the agent's session before it starts, and hands over its text if all of it is verified."""

    def __init__(
        self,
        stream: Stream,
        before: Callable[[], Awaitable[Stream | None]],
        after: Callable[[str], Awaitable[None]],
        apart: Callable[[], AbstractContextManager[object]],
    ) -> None:
        self._stream, self._before, self._after, self._apart = stream, before, after, apart
        self._shown: list[str] = []
        self._is_over = False

    async def __anext__(self) -> str:
        if self._is_over:
            raise StopAsyncIteration
        if not self._shown:
            self._stream = await self._before() or self._stream
        with self._apart():
            piece = await anext(self._stream, None)
        if piece is None:
            self._is_over = True
            if self.verified:
                await self._after("".join(self._shown))
            raise StopAsyncIteration
        self._shown.append(piece)
        return piece

    async def aclose(self) -> None:
        self._is_over = True
        await self._stream.aclose()

    @property
    def verified(self) -> bool:
        return self._stream.verified

    @property
    def reports(self) -> tuple[Report, ...]:
        return self._stream.reports

    @property
    def error(self) -> Exception | None:
        return self._stream.error
