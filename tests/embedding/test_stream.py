"""`Gate.stream`: a verified prefix of the text, and then at most the fallback."""

import asyncio
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgate import Gate, Limits, Store, UsageError, chat, checks
from tests.embedding.kit import FALSE, TRUE, UNKNOWN, Reader

LEEDS = "Parcels ship from Leeds."
WHOLE_BLOCKS = [
    TRUE,
    f"- {TRUE}\n\n- {LEEDS}\n\n  Returns are free.",
    f"1. {TRUE}\n\n2. {LEEDS}",
    "```\nfirst\n\nsecond\n```",
    "| Topic |\n|---|\n| Returns |",
    f"## Refunds\n\n{TRUE}",
    "<!-- one\n\ntwo -->",
]


async def chunks_of(*chunks):
    for chunk in chunks:
        yield chunk


def pieces(*chunks, **options):
    async def read():
        return [each async for each in Gate(verifier=Reader(), **options).stream(chunks_of(*chunks), fallback="Sorry.")]

    return asyncio.run(read())


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize("block", WHOLE_BLOCKS)
def test_a_block_is_not_cut_in_two(block, line_break):
    expected = [each.replace("\n", line_break) for each in (f"{LEEDS}\n\n", f"{block}\n\n", "Returns are free.")]
    assert pieces(*"".join(expected)) == pieces("".join(expected)) == expected


@settings(max_examples=40)
@given(
    blocks=st.lists(st.sampled_from([*WHOLE_BLOCKS, FALSE, UNKNOWN, f"- {TRUE}\n- {FALSE}"]), min_size=1, max_size=4),
    gap=st.sampled_from(["\n\n", "\n\n\n", "\r\n\r\n", "\n \n"]),
    data=st.data(),
)
def test_however_it_is_cut_the_stream_is_a_verified_prefix_and_at_most_the_fallback(blocks, gap, data):
    text = gap.join(blocks)
    cuts = [0, *sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12))), len(text)]
    seen = pieces(*(text[start:end] for start, end in pairwise(cuts)))
    if FALSE in text or UNKNOWN in text:
        shown = "".join(seen[:-1])
        assert seen[-1] == "Sorry." and text.startswith(shown)
        assert FALSE[:-6] not in shown and "Gifts" not in shown
    else:
        assert "".join(seen) == text


async def test_a_paragraph_comes_out_while_the_next_is_still_being_written():
    has_first, reader = asyncio.Event(), Reader()

    async def writer():
        yield f"{TRUE}\n\n"
        await has_first.wait()
        yield LEEDS

    stream = Gate(verifier=reader).stream(writer(), question="When?")
    assert await anext(stream) == f"{TRUE}\n\n"
    has_first.set()
    assert [each async for each in stream] == [LEEDS] and stream.verified
    assert [claim.quote for claim in reader.asked] == [TRUE, LEEDS]
    assert TRUE in reader.drafts[-1]


@pytest.mark.parametrize("leaves_by", ["close", "drop", "cancel", "block"])
async def test_when_the_consumer_leaves_the_work_stops(leaves_by):
    closed, reader = asyncio.Event(), Reader()

    async def writer():
        try:
            yield f"{FALSE if leaves_by == 'block' else TRUE}\n\n{LEEDS}"
            await asyncio.Event().wait()
        finally:
            closed.set()

    stream = Gate(verifier=reader).stream(writer())
    await anext(stream)
    if leaves_by == "close":
        await stream.aclose()
    elif leaves_by == "drop":
        del stream
    elif leaves_by == "cancel":
        waiting = asyncio.ensure_future(anext(stream))
        await asyncio.sleep(0)
        waiting.cancel()
    await asyncio.wait_for(closed.wait(), 30)
    assert LEEDS not in [claim.quote for claim in reader.asked]


async def test_a_stream_that_was_never_read_closes_its_chunks():
    chunks = chunks_of(TRUE)
    await Gate(verifier=Reader()).stream(chunks).aclose()
    assert await anext(chunks, None) is None


async def test_a_writer_that_fails_loses_its_unfinished_paragraph():
    async def writer():
        yield f"{TRUE}\n\nReturns are free"
        raise ConnectionError

    stream = Gate(verifier=Reader()).stream(writer(), fallback="Sorry.")
    assert [each async for each in stream] == [f"{TRUE}\n\n", "Sorry."]
    assert isinstance(stream.error, ConnectionError) and not stream.verified


def test_nothing_or_too_much_gives_the_fallback():
    assert pieces() == pieces(TRUE * 3, limits=Limits(max_draft_chars=50)) == ["Sorry."]


def test_what_is_no_text_is_a_mistake_in_the_program():
    with pytest.raises(UsageError, match="bytes"):
        pieces(b"Hello.")
    with pytest.raises(UsageError, match="async iterable"):
        Gate(verifier=Reader()).stream(["Hello."])


@pytest.mark.parametrize(
    ("first", "last", "given"),
    [
        (f"{LEEDS}[^1]\n\n", "[^1]: terms.md", []),
        (f"# Parcels\n\n{LEEDS}\n\n", f"# Refunds\n\n{TRUE}", [checks.required_sections(["Parcels", "Refunds"])]),
    ],
)
def test_a_check_of_what_is_missing_waits_for_the_end(first, last, given):
    assert pieces(first, last, checks=given) == [first, last]
    assert pieces(first, checks=given) == [first, "Sorry."]


def test_any_other_check_holds_a_paragraph_back():
    assert pieces(f"{TRUE}\n\n", LEEDS, checks=[lambda draft: "Leeds" not in draft.text]) == [f"{TRUE}\n\n", "Sorry."]


async def test_one_gate_serves_streams_at_once():
    async def read(text):
        return [each async for each in gate.stream(chunks_of(*f"{LEEDS}\n\n{text}"), fallback="Sorry.")][-1]

    gate = Gate(verifier=Reader())
    assert await asyncio.gather(*map(read, [TRUE, FALSE] * 5)) == [TRUE, "Sorry."] * 5


async def test_a_check_under_way_is_cancelled_with_its_consumer():
    has_begun = asyncio.Event()

    class Slow(Reader):
        async def judge(self, draft, claims, tools):
            has_begun.set()
            await asyncio.Event().wait()

    waiting = asyncio.ensure_future(anext(Gate(verifier=Slow()).stream(chunks_of(TRUE))))
    await has_begun.wait()
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    assert len(asyncio.all_tasks()) == 1


def test_a_store_that_fails_gives_the_fallback(tmp_path):
    class Full(Store):
        def append(self, run_id, position, *events):
            raise OSError("The disk is full.")

    assert pieces(TRUE, store=Full(tmp_path / "runs.db")) == ["Sorry."]


@pytest.mark.parametrize("item", ["- An item.\n\n", "    A line of code.\n\n"])
async def test_a_long_block_is_parsed_a_bounded_number_of_times(item, monkeypatch):
    parsed, split = [], chat._split
    monkeypatch.setattr(chat, "_split", lambda text: parsed.append(text) or split(text))
    monkeypatch.setattr(chat, "_LONG_BLOCK_CHARS", 100)
    chunks = chunks_of(*[item] * 1000, f"{TRUE}\n\n", LEEDS)
    assert [each async for each in chat.paragraphs(chunks, 10**6)] == [item * 1000, f"{TRUE}\n\n", LEEDS]
    assert sum(map(len, parsed)) < 20 * len(item * 1000)
