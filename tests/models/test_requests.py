"""What goes over the wire in a conversation."""

import json

import pytest
from pydantic import BaseModel

from agentgate.core.errors import StepFailed, UsageError
from agentgate.models import Message, Request, ToolCall, ToolResult, ToolSpec
from tests.models.apis import APIS, CHAT, HELLO, MESSAGES, RESPONSES


def continued(request, reply, *results):
    """The next request of a tool loop, after a trip through JSON as a stored one would make."""
    answers = tuple(ToolResult(call_id=c.id, name=c.name, text=r) for c, r in zip(reply.calls, results, strict=True))
    turn = Message(role="assistant", text=reply.text, calls=reply.calls, raw=reply.raw)
    after = Message(role="tool", results=answers) if answers else Message(role="user", text="Go on.")
    longer = request.model_copy(update={"messages": (*request.messages, turn, after)})
    return Request.model_validate_json(longer.model_dump_json())


async def second_request(api, serve, first, *results):
    server = serve(api, first, api.reply("Done"))
    async with api.adapter("m").connect() as live:
        await live.respond(continued(HELLO, await live.respond(HELLO), *results))
    return server.bodies[1]


async def test_parallel_calls_and_their_results_go_back_in_order(api, serve):
    calls = [("a", "grep", {"pattern": "é"}), ("b", "glob", {})]
    body = await second_request(api, serve, api.reply("Looking.", calls), "one", "two")
    assert api.calls(body) == calls
    assert api.results(body) == [("a", "one"), ("b", "two")]
    assert "Looking." in json.dumps(body)


async def test_the_request_names_model_and_cap_and_forces_no_tool(api, serve):
    server = serve(api, api.reply("Hi"))
    await api.adapter("some/model:8b").respond(HELLO.model_copy(update={"max_output_tokens": 77}))
    (body,) = server.bodies
    assert (body["model"], body[api.cap]) == ("some/model:8b", 77)
    assert "Be brief." in json.dumps(body)
    assert not {"tool_choice", "tools", "temperature"} & set(body)
    assert body.get("store") is (False if api is RESPONSES else None)


async def test_consecutive_user_messages_stay_apart_except_for_a_chat_template(api, serve):
    server = serve(api, api.reply("Hi"))
    texts = ["The draft.", '{"claims": []}']
    await api.adapter("m").respond(Request(system="", messages=tuple(Message(role="user", text=t) for t in texts)))
    assert api.user_texts(server.bodies[0]) == (["\n\n".join(texts)] if api is CHAT else texts)


async def test_a_schema_keeps_its_definitions_optional_fields_and_open_dicts(api, serve):
    class Finding(BaseModel):
        evidence: dict[str, float]
        note: str | None = None

    class Arguments(BaseModel):
        findings: list[Finding]

    server = serve(api, api.reply("Hi"))
    spec = ToolSpec(name="record", description="Record.", parameters=Arguments.model_json_schema())
    await api.adapter("m").respond(HELLO.model_copy(update={"tools": (spec,)}))
    expected = Arguments.model_json_schema()
    if api is CHAT:
        expected["properties"]["findings"]["items"] = expected.pop("$defs")["Finding"]
    assert api.schemas(server.bodies[0]) == {"record": expected}
    assert server.bodies[0]["tools"][0].get("strict") is (False if api is RESPONSES else None)


async def test_calls_without_ids_get_ids_that_their_results_share(api, serve):
    body = await second_request(api, serve, api.reply(calls=[(None, "grep", {}), ("", "grep", {})]), "one", "two")
    ids = [call[0] for call in api.calls(body)]
    assert all(ids)
    assert len(set(ids)) == 2
    assert [result[0] for result in api.results(body)] == ids


async def test_ids_that_the_loop_replaces_are_replaced_in_the_echo(api, serve):
    server = serve(api, api.reply(calls=[("same", "grep", {}), ("same", "glob", {})]))
    model = api.adapter("m")
    reply = await model.respond(HELLO)
    renamed = (reply.calls[0], reply.calls[1].model_copy(update={"id": "other"}))
    await model.respond(continued(HELLO, reply.model_copy(update={"calls": renamed}), "one", "two"))
    assert api.calls(server.bodies[1]) == [("same", "grep", {}), ("other", "glob", {})]


async def test_broken_arguments_are_not_sent_back(api, serve):
    body = await second_request(api, serve, api.reply(calls=[("a", "grep", '{"pattern": ')]), "Not JSON.")
    assert api.calls(body) == [("a", "grep", {})]


async def test_an_empty_turn_is_left_out(api, serve):
    body = await second_request(api, serve, api.reply())
    assert "assistant" not in json.dumps(body)
    assert "\n\n".join(api.user_texts(body)) == "Hello\n\nGo on."


async def test_a_turn_of_another_api_is_rebuilt(api, serve):
    other = APIS[APIS.index(api) - 1]
    serve(other, other.reply("Looking.", [("a", "grep", {"pattern": "x"})]))
    server = serve(api, api.reply("Done"))
    await api.adapter("m").respond(continued(HELLO, await other.adapter("m").respond(HELLO), "found"))
    assert api.calls(server.bodies[0]) == [("a", "grep", {"pattern": "x"})]
    assert "Looking." in json.dumps(server.bodies[0])


THINKING = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, {"type": "redacted_thinking", "data": "eA"}]
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "ZW5j"}


async def test_thinking_blocks_go_back_unchanged(serve):
    call = {"type": "tool_use", "id": "a", "name": "grep", "input": {"pattern": None}}
    first = MESSAGES.reply(content=[*THINKING, {"type": "text", "text": ""}, call], stop_reason="tool_use")
    body = await second_request(MESSAGES, serve, first, "found")
    assert body["messages"][1] == {"role": "assistant", "content": [*THINKING, call]}


async def test_reasoning_items_and_phases_go_back_unchanged(serve):
    first = RESPONSES.reply("Looking.", [("a", "grep", '{"pattern":"x"}')])
    first["output"][0]["phase"] = "commentary"
    first["output"].insert(0, REASONING)
    body = await second_request(RESPONSES, serve, first, "found")
    assert body["input"][2:-1] == first["output"]


async def test_a_compatible_servers_thinking_goes_back(serve):
    first = CHAT.reply("Looking.", [("a", "grep", {})])
    message = first["choices"][0]["message"]
    message["reasoning_content"] = "Hm."
    message["tool_calls"][0]["extra_content"] = {"signature": "c2ln"}
    assert (await second_request(CHAT, serve, first, "found"))["messages"][2] == message


@pytest.mark.parametrize(("api", "fields"), [(MESSAGES, {"content": THINKING}), (RESPONSES, {"output": [REASONING]})])
async def test_thinking_that_led_to_nothing_is_left_out(api, serve, fields):
    body = await second_request(api, serve, api.reply(**fields))
    assert not any(word in json.dumps(body) for word in ("thinking", "reasoning"))


async def test_a_tools_error_is_marked(serve):
    server = serve(MESSAGES, MESSAGES.reply("Sorry"))
    turn = Message(role="assistant", calls=(ToolCall(name="grep", id="a"),))
    failed = Message(role="tool", results=(ToolResult(call_id="a", name="grep", text="No.", is_error=True),))
    await MESSAGES.adapter("m").respond(Request(system="", messages=(*HELLO.messages, turn, failed)))
    assert server.bodies[0]["messages"][-1]["content"][0]["is_error"] is True


@pytest.mark.parametrize(
    ("options", "marker"),
    [
        ({}, {"type": "ephemeral"}),
        ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, {"type": "ephemeral", "ttl": "1h"}),
        ({"cache_control": None}, None),
    ],
)
async def test_cache_markers_move_with_the_conversation(serve, options, marker):
    server = serve(MESSAGES, MESSAGES.reply(calls=[("a", "grep", {})]))
    model, request = MESSAGES.adapter("m", options=options), HELLO
    for _ in range(6):
        request = continued(request, await model.respond(request), "found")
    body = server.bodies[-1]
    marked = [body["system"][0], body["messages"][0]["content"][0], body["messages"][-1]["content"][-1]]
    assert [block.get("cache_control") for block in marked] == [marker] * 3
    assert json.dumps(body).count("cache_control") == (3 if marker else 0)


@pytest.mark.parametrize(
    ("api", "options"),
    [
        (MESSAGES, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        (RESPONSES, {"reasoning": {"effort": "high"}}),
        (CHAT, {"reasoning_effort": "high"}),
    ],
)
async def test_options_reach_the_request(api, serve, options):
    server = serve(api, api.reply("Hi"))
    await api.adapter("m", options={**options, "extra_body": {"top_k": 1}}).respond(HELLO)
    assert server.bodies[0].items() >= {**options, "top_k": 1}.items()


async def test_none_leaves_out_a_field_that_a_server_rejects(serve):
    server = serve(CHAT, CHAT.reply("Hi"))
    await CHAT.adapter("m", options={"store": None, "max_completion_tokens": None, "max_tokens": 9}).respond(HELLO)
    assert set(server.bodies[0]) == {"model", "messages", "max_tokens"}


@pytest.mark.parametrize("options", [{"stream": True}, {"conversation": "c"}, {"extra_body": {"tools": []}}])
def test_options_cannot_change_what_an_agent_sees(api, options):
    with pytest.raises(UsageError, match="agentgate decides it"):
        api.adapter("m", options=options)


async def test_a_misspelt_option_is_named(api, httpx2_mock):
    with pytest.raises(StepFailed, match="no option 'efort'"):
        await api.adapter("m", options={"efort": "high"}).respond(HELLO)


@pytest.mark.parametrize(
    ("cap", "options", "seconds"), [(16_000, {}, 600), (70_000, {}, 2000), (70_000, {"timeout": 30}, 30)]
)
async def test_a_long_reply_is_given_longer(api, serve, cap, options, seconds):
    server = serve(api, api.reply("Hi"))
    await api.adapter("m", options=options).respond(HELLO.model_copy(update={"max_output_tokens": cap}))
    assert server.route.calls.last.request.extensions["timeout"]["read"] == seconds
