"""Each mock rejects, ignores or words things as the real server is documented to. The SDKs are real."""

import itertools
import json

import anthropic
import httpx
import httpx2
import openai
import pytest
from pydantic import BaseModel

from agentgate import Drafter, Gate, Limits, StepFailed, Verifier
from agentgate.models import AnthropicModel, Message, OpenAIChatModel, Price, Request, ToolSpec
from tests.models.apis import CHAT, HELLO, MESSAGES, RESPONSES
from tests.models.test_requests import continued
from tests.models.test_whole_gate import POLICY, TRUE, drafting, gate_of, one_server_for_both


def rejection(message, **fields):
    return httpx.Response(400, json={"error": {"message": message, **fields}})


def gemini(body):
    if "store" in body or "$ref" in json.dumps(body["tools"]):
        return httpx.Response(400, json=[{"error": {"code": 400, "message": "Unknown name: Cannot find field."}}])
    return None


def mistral(body):
    roles = [message["role"] for message in body["messages"]]
    ids = [call[0] for call in CHAT.calls(body) if call[0] != "1"]
    is_out_of_turn = {("user", "user"), ("tool", "user")} & set(itertools.pairwise(roles))
    if {"store", "max_completion_tokens"} & set(body) or is_out_of_turn or any(len(each) != 9 for each in ids):
        return httpx.Response(422, json={"object": "error", "message": {"detail": [{"type": "extra_forbidden"}]}})
    return None


def reasoning_model(body):
    if "max_tokens" in body:
        return rejection("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return None


@pytest.mark.parametrize("objection", [gemini, mistral, reasoning_model])
async def test_a_compatible_server_drafts_and_verifies_with_no_options(serve, objection):
    serve(CHAT, lambda body: objection(body) or one_server_for_both(CHAT)(body))
    assert (await gate_of("openai-chat:d", "openai-chat:v").run("Answer.")).body == TRUE


async def test_roles_alternate_after_an_empty_turn(serve):
    replies = [CHAT.reply(calls=[(None, "glob", {"pattern": "*"})]), CHAT.reply(), drafting(CHAT, TRUE)]
    serve(CHAT, lambda body: mistral(body) or replies.pop(0))
    assert (await Drafter("openai-chat:m", sources=[POLICY]).draft("Write.")).text == TRUE


async def test_the_name_of_the_cap_is_learnt_once(serve):
    server = serve(CHAT, lambda body: reasoning_model(body) or CHAT.reply("Hi", tokens=(9, 16_000)))
    model = OpenAIChatModel("m", max_attempts=1)
    assert [(await model.respond(HELLO)).stop for _ in range(2)] == ["cut_off"] * 2
    assert [body.get("max_completion_tokens") for body in server.bodies] == [None, 16_000, 16_000]


async def test_a_cap_that_is_too_high_is_not_sent_under_a_name_that_is_ignored(serve):
    server = serve(CHAT, rejection("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"))
    with pytest.raises(StepFailed, match=r"about max_tokens.*Limits\.max_output_tokens"):
        await OpenAIChatModel("m").respond(HELLO)
    assert len(server.bodies) == 1


@pytest.mark.parametrize("options", [{}, {"max_tokens": 9}, {"max_completion_tokens": None, "max_tokens": 9}])
async def test_a_server_that_reads_only_max_tokens_is_capped_and_its_cut_is_seen(serve, options):
    serve(CHAT, lambda body: CHAT.reply("You may cancel, unless", tokens=(5, body.get("max_tokens", 99_999))))
    assert (await OpenAIChatModel("m", options=options).respond(HELLO)).stop == "cut_off"


def through(sdk_class, base_url, answer):
    """A client that believes that it speaks to `base_url`. Its transport opens no socket."""
    bodies = []

    def handle(request):
        bodies.append(json.loads(request.content))
        return httpx2.Response(200, json=answer)

    transport = httpx2.Client(transport=httpx2.MockTransport(handle))
    return sdk_class(base_url=base_url, api_key="none", http_client=transport), bodies


@pytest.mark.parametrize("url", ["https://api.openai.com/v1", "https://shop.openai.azure.com/openai/v1"])
async def test_openai_itself_is_told_to_store_nothing(url):
    client, bodies = through(openai.OpenAI, url, CHAT.reply("Hi"))
    await OpenAIChatModel("m", client=client).respond(HELLO)
    assert [(body["store"], body["max_completion_tokens"], "max_tokens" in body) for body in bodies] == [
        (False, 16_000, False)
    ]


async def test_instructions_lead_the_input_where_they_are_cached(serve):
    server = serve(RESPONSES, RESPONSES.reply("Hi"))
    await RESPONSES.adapter("m").respond(HELLO)
    assert "instructions" not in server.bodies[0]
    assert server.bodies[0]["input"][0] == {"role": "system", "content": "Be brief."}


GROQ = rejection("Failed to call a function.", code="tool_use_failed", failed_generation="Refunds are paid in gold.")


@pytest.mark.parametrize("broken", [GROQ, CHAT.ended("function_call_filter: MALFORMED_FUNCTION_CALL")])
async def test_a_call_that_the_server_could_not_read_is_asked_for_again(serve, broken):
    server = serve(CHAT, broken, drafting(CHAT, TRUE))
    drafter = Drafter(OpenAIChatModel("m", price=Price(input=1, output=1), max_attempts=1))
    result = await Gate(drafter=drafter, verifier=Verifier(), limits=Limits(max_cost=1)).run("Write.")
    assert result.body == TRUE
    assert "could not be read" in CHAT.user_texts(server.bodies[1])[-1]


async def test_it_is_not_asked_for_without_end(serve):
    server = serve(CHAT, GROQ)
    assert (await Verifier("openai-chat:m", sources=[POLICY]).check(TRUE)).error.code == "no_verdict"
    assert len(server.bodies) == 3


@pytest.mark.parametrize("thoughts", [[""], ["Hm.", None], [None, "Hm."]])
async def test_deepseek_gets_reasoning_content_with_every_call(serve, thoughts):
    replies = [CHAT.reply(calls=[(f"c{number}", "grep", {})]) for number in range(len(thoughts))]
    for reply, thought in zip(replies, thoughts, strict=True):
        reply["choices"][0]["message"]["reasoning_content"] = thought
    server, model, request = serve(CHAT, *replies), OpenAIChatModel("m"), HELLO
    for _ in range(len(thoughts) + 1):
        request = continued(request, await model.respond(request), "found")
    echoed = [turn["reasoning_content"] for turn in server.bodies[-1]["messages"] if "tool_calls" in turn]
    assert echoed == [thought or "" for thought in thoughts]


class Tree(BaseModel):
    branches: "list[Tree]"


async def test_a_recursive_schema_keeps_its_references(serve):
    server, spec = (
        serve(CHAT, CHAT.reply("Hi")),
        ToolSpec(name="t", description="", parameters=Tree.model_json_schema()),
    )
    await OpenAIChatModel("m").respond(HELLO.but(tools=(spec,)))
    assert CHAT.schemas(server.bodies[0]) == {"t": Tree.model_json_schema()}


@pytest.mark.parametrize(("tokens_read", "stop"), [(2050, "cut_off"), (4096, "cut_off"), (6000, "complete")])
async def test_a_prompt_that_was_cut_to_the_context_is_noticed(serve, tokens_read, stop):
    serve(CHAT, CHAT.reply("Hi", tokens=(tokens_read, 5)))
    request = Request(system="", messages=(Message(role="user", text="word " * 6000),))
    assert (await OpenAIChatModel("m").respond(request)).stop == stop


@pytest.mark.parametrize(("api", "ending"), [(MESSAGES, "model_context_window_exceeded"), (CHAT, "model_length")])
async def test_a_full_context_is_not_blamed_on_the_cap(serve, api, ending):
    serve(api, api.ended(ending, text="Ref"))
    error = (await Verifier(f"{api.prefix}:m", sources=[POLICY]).check(TRUE)).error
    assert error.code == "context_too_long"
    assert "Raise" not in error.message


@pytest.mark.parametrize(("max_seconds", "waited", "status"), [(3600, [60], "emitted"), (50, [], "error")])
async def test_retry_after_is_honoured_within_the_runs_time(api, serve, waits, max_seconds, waited, status):
    serve(api, httpx.Response(429, headers={"retry-after": "60"}), drafting(api, TRUE))
    gate = Gate(drafter=Drafter(f"{api.prefix}:m"), verifier=Verifier(), limits=Limits(max_seconds=max_seconds))
    assert ((await gate.run("Write.")).status, waits) == (status, waited)


async def test_thinking_that_only_the_total_shows_spends_the_budget(serve):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 11_000}
    server = serve(CHAT, CHAT.reply("Hm.", usage=usage))
    verifier = Verifier(OpenAIChatModel("m", price=Price(input=0, output=100)), sources=[POLICY])
    report = await verifier.check(TRUE, limits=Limits(max_cost=0.5))
    assert (report.error.code, report.usage["verifier"].cost, len(server.bodies)) == ("cost_limit", 1, 1)


WRITTEN = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000}
FOR_AN_HOUR = {"cache_creation": {"ephemeral_1h_input_tokens": 100_000}}


@pytest.mark.parametrize(
    ("usage", "options", "cost"),
    [
        ({}, {}, 0.5),
        (FOR_AN_HOUR, {}, 0.8),
        ({}, {"cache_control": {"type": "ephemeral", "ttl": "1h"}}, 0.8),
        ({"inference_geo": "us"}, {}, 0.55),
        ({"inference_geo": "global"}, {}, 0.5),
    ],
)
@pytest.mark.parametrize("price", [None, Price(input=4, output=20, cache_write=5)], ids=["listed", "given"])
async def test_long_lived_writes_and_us_inference_cost_more(serve, price, usage, options, cost):
    serve(MESSAGES, MESSAGES.reply("Hi", usage=WRITTEN | usage))
    model = AnthropicModel("claude-opus-5-5", price=price, options=options)
    assert (await model.respond(HELLO)).usage.cost == pytest.approx(cost)


@pytest.mark.parametrize(
    ("host", "cost"), [("aiplatform", 0.5), ("us-east5-aiplatform", 0.55), ("aiplatform.eu.rep", 0.55)]
)
async def test_a_regional_address_costs_more(host, cost):
    url, reply = f"https://{host}.googleapis.com/v1", MESSAGES.reply("Hi", usage=WRITTEN)
    client, _ = through(anthropic.Anthropic, url, reply)
    assert (await AnthropicModel("claude-opus-5-5", client=client).respond(HELLO)).usage.cost == pytest.approx(cost)
