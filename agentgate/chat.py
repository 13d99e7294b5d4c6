"""What a chat shows: an answer or a stream that is verified, or else a fallback."""

import asyncio
import logging
import re
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, pairwise, zip_longest
from typing import Any, Self

from agentgate.core.errors import InputError, UsageError
from agentgate.core.records import WAITS_FOR_THE_END
from agentgate.core.report import Report
from agentgate.core.result import Result

FALLBACK = "I could not verify an answer to that."

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\n|\r(?=[^\n]))")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
# A blank line does not end these: a list or indented code may go on, and a heading belongs with what follows.
_MAY_GO_ON = ("bullet_list_open", "ordered_list_open", "code_block", "heading_open")
_LONG_BLOCK_CHARS = 8000

CheckPart = Callable[[str, int, bool], Awaitable[Report]]
"""Checks a text from an offset on. The flag says that more may follow."""


@dataclass(frozen=True)
class Answer:
    """What `Gate.answer` gives."""

    text: str
    """Always safe to show: the verified answer with no footer, or the fallback."""
    verified: bool
    result: Result
    """The run behind it. Unless `verified`, its report says what blocked or went wrong."""

    def __str__(self) -> str:
        return self.text


@dataclass
class StreamOutcome:
    reports: tuple[Report, ...] = ()
    verified: bool = False
    error: Exception | None = None


class Stream:
    """What `Gate.stream` gives: an async iterator of verified paragraphs, and then at most the fallback."""

    def __init__(self, pieces: Callable[[StreamOutcome], AsyncGenerator[str, None]], chunks: object = None) -> None:
        # The generator must not refer to this object, or dropping it would not close the generator at once.
        self._outcome = StreamOutcome()
        self._pieces = pieces(self._outcome)
        self._unread = chunks

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        self._unread = None
        return await anext(self._pieces)

    async def aclose(self) -> None:
        """Stop reading and verifying."""
        await self._pieces.aclose()
        if close := getattr(self._unread, "aclose", None):  # a generator that never began runs no `finally`
            await close()

    @property
    def verified(self) -> bool:
        """Whether the stream has ended with all of its text verified."""
        return self._outcome.verified

    @property
    def reports(self) -> tuple[Report, ...]:
        """One for each paragraph, and one if a check waited for the end. After a fallback, the last says why."""
        return self._outcome.reports

    @property
    def error(self) -> Exception | None:
        """What the chunks or the store raised, if that brought the fallback."""
        return self._outcome.error


class _NotText(UsageError):
    """A mistake in the program, which a fallback would only hide."""


def verified_stream(chunks: AsyncIterable[str], check: CheckPart, fallback: str, max_chars: int) -> Stream:
    if not isinstance(chunks, AsyncIterable):
        raise UsageError(f"`chunks` must be an async iterable of strings, not {type(chunks).__name__}.")
    return Stream(partial(_verified, chunks, check, fallback, max_chars), chunks)


async def _verified(
    chunks: AsyncIterable[str], check: CheckPart, fallback: str, max_chars: int, outcome: StreamOutcome
) -> AsyncGenerator[str, None]:
    # One task does all the reading: the writer goes on while a paragraph is checked, and some writers allow no other.
    written: asyncio.Queue[str | None] = asyncio.Queue()
    reader = asyncio.create_task(_read(chunks, written, max_chars))
    reader.add_done_callback(lambda _: written.put_nowait(None))
    shown = ""
    try:
        while (paragraph := await written.get()) is not None:
            if paragraph.strip():
                outcome.reports += (await check(shown + paragraph, len(shown), True),)
                if outcome.reports[-1].status != "passed":
                    break
            shown += paragraph
            yield paragraph
        else:
            outcome.error = _failure(reader)
            if outcome.error is None and outcome.reports:
                if any(each.message == WAITS_FOR_THE_END for by in outcome.reports[-1].checks for each in by.details):
                    outcome.reports += (await check(shown, len(shown), False),)
                outcome.verified = outcome.reports[-1].status == "passed"
    except Exception as error:
        outcome.error = error
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)
    if isinstance(outcome.error, _NotText):
        raise outcome.error
    if outcome.error:  # its message may quote the draft
        logging.getLogger("agentgate").warning("A stream ended in its fallback: %s.", type(outcome.error).__name__)
    if not outcome.verified:
        yield fallback


def _failure(reader: "asyncio.Task[None]") -> Exception | None:
    error = InputError("The chunks were cancelled.") if reader.cancelled() else reader.exception()
    return error if isinstance(error, Exception | None) else InputError(f"The chunks raised {type(error).__name__}.")


async def _read(chunks: AsyncIterable[str], written: "asyncio.Queue[str | None]", max_chars: int) -> None:
    async with aclosing(paragraphs(chunks, max_chars)) as whole:
        async for paragraph in whole:
            written.put_nowait(paragraph)
            await asyncio.sleep(0)  # a writer that never waits must not keep the first paragraph from its check


async def paragraphs(chunks: AsyncIterable[str], max_chars: int) -> AsyncGenerator[str, None]:
    """The same text, cut only at blank lines between Markdown blocks, and as soon as that is certain."""
    pending, size, next_look, iterator = "", 0, 0, aiter(chunks)
    try:
        async for chunk in iterator:
            if not isinstance(chunk, str):
                raise _NotText(f"A chunk is a {type(chunk).__name__}. Yield its text, as a string.")
            if (size := size + len(chunk)) > max_chars:
                raise InputError(f"The stream has over {max_chars:,} characters. Raise max_draft_chars.")
            before, is_new_line = len(pending), "\n" in chunk or pending.endswith("\n")
            pending += chunk
            if is_new_line and len(pending) >= next_look and _follows_a_blank_line(pending, before):
                *whole, pending = _split(pending)
                for paragraph in whole:
                    yield paragraph
                # To parse a long list or code block again at each of its blank lines would take quadratic time.
                next_look = len(pending) * 9 // 8 if len(pending) > _LONG_BLOCK_CHARS else 0
        for paragraph in filter(None, _split(pending)):
            yield paragraph
    finally:
        if close := getattr(iterator, "aclose", None):
            await close()


def _follows_a_blank_line(text: str, start: int) -> bool:
    """Only at a blank line, and on the line after it, can a block be seen to end."""
    line_before = text.rfind("\n", 0, max(text.rfind("\n", 0, start), 0))
    return _BLANK_LINE.search(text, max(line_before, 0)) is not None


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")


def _split(text: str) -> list[str]:
    """Each whole paragraph with its blank lines, and then the rest."""
    lines = _LINE.findall(text[: max(text.rfind("\n"), text.rfind("\r")) + 2])
    starts, cuts = [0, *accumulate(map(len, lines))], [0]
    rest = text[starts[-1] :]
    # A letter opens no list item, whatever follows it.
    known = "".join(lines) + rest * rest[:1].isalpha()
    blocks = [token for token in _parser().parse(known) if token.level == 0 and token.map]
    for block, following in zip_longest(blocks, blocks[1:]):
        line = following.map[0] if following else len(lines)
        if following:
            has_ended = block.type != "heading_open"
        else:  # a fence or a comment that is still open takes in the blank lines
            has_ended = block.type not in _MAY_GO_ON and block.map[1] < len(lines)
        if has_ended and not lines[line - 1].strip():
            cuts.append(starts[line])
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]
