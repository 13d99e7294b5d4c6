"""Every way in which a reply can end or be wrong."""

import copy
from typing import get_args

import httpx
import pytest
from anthropic.types import StopReason
from openai.types.chat.chat_completion import Choice
from openai.types.responses import ResponseStatus

from tests.models.apis import CHAT, HELLO, MESSAGES, RESPONSES

CALL = ("a", "submit_draft", {"text": "x"})
ENDINGS = {
    MESSAGES: {
        "end_turn": "complete",
        "tool_use": "complete",
        "pause_turn": "paused",
        "max_tokens": "cut_off",
        "stop_sequence": "cut_off",
        "model_context_window_exceeded": "cut_off",
        "refusal": "refusal",
        "schema_enforcement_failed": "malformed",
    },
    RESPONSES: {
        "completed": "complete",
        "incomplete": "cut_off",
        "failed": "malformed",
        "cancelled": "malformed",
        "queued": "malformed",
        "in_progress": "malformed",
    },
    CHAT: {
        "stop": "complete",
        "tool_calls": "complete",
        "length": "cut_off",
        "content_filter": "refusal",
        "function_call": "malformed",
    },
}


@pytest.fixture
def read(api, serve):
    async def reply_to(answer, request=HELLO):
        server = serve(api, answer)
        reply = await api.adapter("m").respond(request)
        assert len(server.bodies) == 1
        return reply

    return reply_to


def test_the_table_has_every_ending_that_the_sdks_know():
    assert set(ENDINGS[MESSAGES]) == set(get_args(StopReason))
    assert set(ENDINGS[RESPONSES]) == set(get_args(ResponseStatus))
    assert set(ENDINGS[CHAT]) == set(get_args(Choice.__annotations__["finish_reason"]))


async def test_only_a_good_ending_yields_calls(api, read):
    for reason, stop in {**ENDINGS[api], "something_new": "malformed"}.items():
        reply = await read(api.ended(reason, text="Here.", calls=[CALL]))
        assert (reply.stop, reply.detail) == (stop, None if stop == "complete" else reason)
        assert bool(reply.calls) == bool(reply.text) == (stop in ("complete", "paused"))
        assert reply.usage.output_tokens == 5


@pytest.mark.parametrize("api", [RESPONSES])
@pytest.mark.parametrize(
    ("fields", "stop"),
    [
        *[
            ({"status": "incomplete", "incomplete_details": {"reason": reason}}, "cut_off")
            for reason in ("max_output_tokens", "max_messages", "steered", "reasoning_deadline_exceeded")
        ],
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "refusal"),
        ({"status": None, "incomplete_details": {"reason": "max_output_tokens"}}, "cut_off"),
        ({"status": "failed", "error": {"code": "bio_policy"}}, "refusal"),
        ({"status": "failed", "error": {"code": "data_residency_mismatch"}}, "malformed"),
        ({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]}, "refusal"),
        ({"output": [{"type": "function_call", "name": "f", "arguments": "{}", "status": "incomplete"}]}, "cut_off"),
    ],
)
async def test_responses_has_more_ways_to_end(api, read, fields, stop):
    reply = await read(api.reply(calls=[CALL], **fields))
    assert (reply.stop, reply.calls) == (stop, ())
    assert reply.detail


@pytest.mark.parametrize("api", [CHAT])
async def test_a_chat_refusal_ends_like_a_normal_reply(api, read):
    body = api.reply()
    body["choices"][0]["message"]["refusal"] = "No."
    assert (await read(body)).stop == "refusal"


@pytest.mark.parametrize("api", [MESSAGES])
async def test_a_refusal_gives_its_category_and_not_its_text(api, read):
    reply = await read(api.ended("refusal", stop_details={"category": "cyber", "explanation": "The draft says"}))
    assert (reply.stop, reply.detail) == ("refusal", "cyber")


async def test_a_bare_envelope_is_accepted_and_its_usage_is_unknown(api, read):
    reply = await read(api.ended(None, calls=[(None, *CALL[1:])], tokens=None, id=None, model=None))
    assert (reply.stop, reply.usage) == ("complete", None)
    assert [(call.name, call.arguments) for call in reply.calls] == [CALL[1:]]


async def test_a_reply_that_used_the_whole_cap_is_cut_off_whatever_the_server_says(api, read):
    reply = await read(api.reply(calls=[CALL], tokens=(10, 64)), HELLO.model_copy(update={"max_output_tokens": 64}))
    assert (reply.stop, reply.calls, reply.usage.output_tokens) == ("cut_off", (), 64)


@pytest.mark.parametrize(
    ("sent", "taken"),
    [("", {}), ("{}", {}), ('{"a": ', '{"a": '), ("[1]", "[1]"), ('{"a": NaN}', '{"a": NaN}'), ([1], "[1]")],
)
async def test_arguments_that_are_no_object_stay_text(api, read, sent, taken):
    assert (await read(api.reply(calls=[("a", "grep", sent)]))).calls[0].arguments == taken


@pytest.mark.parametrize("api", [CHAT])
async def test_chat_takes_content_in_parts_and_arguments_as_an_object(api, read):
    message = {
        "content": [{"type": "text", "text": "Hi"}],
        "tool_calls": [{"function": {"name": "f", "arguments": {}}}],
    }
    reply = await read({"choices": [{"message": message}]})
    assert (reply.text, reply.calls[0].arguments) == ("Hi", {})


async def test_a_body_that_is_no_reply_is_malformed(api, read):
    for content in ["<html>Sign in</html>", '{"content": [', "", "[]", "null", "{}", "[" * 5000, '{"a": "\\ud83d"}']:
        for kind in ("application/json", "text/html"):
            reply = await read(httpx.Response(200, content=content, headers={"content-type": kind}))
            assert (reply.stop, reply.usage) == ("malformed", None)


async def test_a_call_with_no_name_is_malformed_and_still_counted(api, read):
    reply = await read(api.reply(calls=[CALL, ("b", None, {})]))
    assert (reply.stop, reply.calls, reply.usage.input_tokens) == ("malformed", (), 10)


@pytest.mark.parametrize(("api", "reason"), [(MESSAGES, "tool_use"), (CHAT, "tool_calls")])
async def test_a_promised_call_that_is_missing_is_malformed(api, read, reason):
    assert (await read(api.ended(reason, text="Here."))).stop == "malformed"


def with_one_value_replaced(value, junk):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for replacement in (junk, *with_one_value_replaced(value[key], junk)):
            changed = copy.copy(value)
            changed[key] = replacement
            yield changed


@pytest.mark.parametrize("junk", [None, -7, "SECRET draft", [3], {"a": []}])
async def test_junk_in_any_field_gives_a_reply_that_does_not_repeat_it(api, serve, junk):
    bodies = list(with_one_value_replaced(api.reply("Here.", [CALL], model="m"), junk))
    serve(api, *bodies)
    async with api.adapter("m").connect() as live:
        replies = [await live.respond(HELLO) for _ in bodies]
    assert {reply.stop for reply in replies} == {"complete", "malformed"}
    assert not any("SECRET" in (reply.detail or "") for reply in replies)
