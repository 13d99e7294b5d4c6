"""An agent's streamed text as one answer, although it may begin again after a tool call or a retry."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from contextlib import aclosing
from typing import Any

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
