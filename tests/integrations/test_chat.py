"""Typed output, answers, streams and guarded tools, through each real framework."""

import asyncio
import json
from typing import Annotated

import agents
import pydantic_ai
import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolCallId
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolRuntime
from pydantic import BaseModel

from agentgate import Decision, Gate, InputError, UsageError, Verifier
from agentgate.integrations import langgraph, openai_agents
from agentgate.integrations.pydantic_ai import ExplainBlocked, GatedAgent
from agentgate.testing import FunctionModel, honest_verifier
from tests.embedding.kit import Reader
from tests.integrations.shop import FALSE, MARKER, QUESTION, TRUE, make_gate
from tests.integrations.speakers import SCRIPTED, Script, Turn, TypedState, scripted_openai, scripted_pydantic

every = pytest.mark.parametrize("gated", SCRIPTED.values(), ids=SCRIPTED)
OTHER, SORRY = "Backups run weekly.", "Sorry."
CHAT = [("user", "Hello there."), ("assistant", "Welcome back.")]
OWN_CHAT = {
    "pydantic-ai": [
        pydantic_ai.ModelRequest([pydantic_ai.UserPromptPart(CHAT[0][1])]),
        pydantic_ai.ModelResponse([pydantic_ai.TextPart(CHAT[1][1])]),
    ],
    "openai-agents": [
        {"role": "user", "content": CHAT[0][1]},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": CHAT[1][1]}]},
    ],
    "langgraph": [HumanMessage(CHAT[0][1]), AIMessage(CHAT[1][1])],
}


class Terms(BaseModel):
    days: int


async def shown(stream):
    return [piece async for piece in stream]


def lookup() -> str:
    """Look it up."""
    return "Done."


def watched_gate(requests):
    async def respond(request):
        requests.append(request.model_dump_json())
        return await honest_verifier().respond(request)

    return make_gate(FunctionModel(respond))


@every
async def test_a_typed_value_is_mended_by_field(gated):
    script = Script('{"days": 60}', '{"days": 30}')
    result = await gated(script, Gate(verifier=Reader()), output=Terms).run("Terms?")
    assert result.value == Terms(days=30)
    assert '"field": "days"' in script.heard[1][-1][1]
    assert "Terms?" not in script.heard[1][-1][1]


@pytest.mark.parametrize("name", ["pydantic-ai", "openai-agents"])
async def test_a_list_keeps_its_type_through_the_store_and_an_edit(name, tmp_path):
    def agent():
        gate = Gate(verifier=Reader(), store=tmp_path / "runs.db", max_rounds=1)
        return SCRIPTED[name](Script('{"response": [{"days": 60}]}'), gate, output=list[Terms])

    first = await agent().run("Terms?")
    [claim] = first.report.claims
    assert (await agent().resume(first.run_id, [Decision.replace(claim.id, "30", by="lead")])).value == [Terms(days=30)]
    with pytest.raises(UsageError, match="typed"):
        agent().stream("Terms?")
    with pytest.raises(UsageError, match="only rules"):
        await SCRIPTED[name](Script(""), Gate(verifier=Verifier()), output=Terms).run("Terms?")


async def test_structured_output_may_end_with_a_tool_message():
    call = AIMessage("", tool_calls=[{"name": "Terms", "args": {"days": 30}, "id": "1"}])
    update = {"messages": [call, ToolMessage("Noted.", tool_call_id="1")], "structured_response": Terms(days=30)}
    agent = StateGraph(TypedState).add_node("answer", lambda state: update).add_edge(START, "answer").compile()
    state = await langgraph.GatedAgent(agent, Gate(verifier=Reader())).compile().ainvoke({"messages": "Terms?"})
    assert state["structured_response"] == Terms(days=30)


@pytest.mark.parametrize("name", SCRIPTED)
@pytest.mark.parametrize("is_own", [True, False])
async def test_history_reaches_the_agent_once_as_messages(name, is_own):
    history = OWN_CHAT[name] if is_own else [{"role": role, "content": text} for role, text in CHAT]
    script, requests = Script(FALSE, TRUE), []
    agent = SCRIPTED[name](script, watched_gate(requests))
    answer = await agent.answer(QUESTION, history=iter(history))
    assert (answer.text, answer.verified) == (TRUE, True)
    assert await shown(agent.stream(QUESTION, history=history)) == [TRUE]
    assert script.heard[0] == script.heard[2] == [*CHAT, ("user", QUESTION)]
    assert repr(script.heard[1]).count("Welcome back.") == 1
    assert all("Welcome back." in each for each in requests)
    assert len(history) == 2


@every
@pytest.mark.parametrize("turn", [FALSE, Turn([RuntimeError("down")])])
async def test_what_blocks_or_breaks_gives_the_fallback(gated, turn):
    agent = gated(Script(turn), make_gate())
    assert (await agent.answer(QUESTION, fallback=SORRY)).text == SORRY
    assert await shown(stream := agent.stream(QUESTION, fallback=SORRY)) == [SORRY]
    assert not stream.verified


@every
def test_the_sync_answer_and_a_bad_history(gated):
    agent = gated(Script(TRUE), make_gate())
    assert agent.answer_sync(QUESTION).text == TRUE
    with pytest.raises(InputError, match="history"):
        agent.answer_sync(QUESTION, history="Hello.")


@every
async def test_a_paragraph_comes_while_the_next_is_written(gated):
    script = Script(Turn(["Parcels ship ", "from Leeds.\n\n", go_on := asyncio.Event(), OTHER]))
    stream = gated(script, make_gate()).stream(QUESTION)
    assert await anext(stream) == f"{TRUE}\n\n"
    go_on.set()
    assert (await shown(stream), stream.verified, len(stream.reports)) == ([OTHER], True, 2)


@every
async def test_the_agent_stops_when_the_consumer_leaves(gated):
    script = Script(Turn([f"{TRUE}\n\n", asyncio.Event()]))
    stream = gated(script, make_gate()).stream(QUESTION)
    await anext(stream)
    await stream.aclose()
    for _ in range(200):
        await asyncio.sleep(0)
    assert script.writing == 0


@every
@pytest.mark.parametrize(
    ("before", "expected"),
    [
        (FALSE, [f"{TRUE}\n\n", OTHER]),
        (f"{TRUE}\n\n{FALSE}", [f"{TRUE}\n\n", OTHER]),
        (f"{FALSE}\n\nOne moment.", [SORRY]),
    ],
)
async def test_text_before_a_tool_call_is_verified_or_dropped_and_never_repeated(gated, before, expected):
    script = Script(Turn([before], ("lookup", {})), Turn([f"{TRUE}\n\n", OTHER]))
    assert await shown(gated(script, make_gate(), [lookup]).stream(QUESTION, fallback=SORRY)) == expected


async def test_a_retry_repeats_nothing():
    agent = scripted_pydantic(Script(f"{TRUE}\n\n{FALSE}", f"{TRUE}\n\n{OTHER}"))

    @agent.output_validator
    def no_islands(text: str) -> str:
        if MARKER in text:
            raise pydantic_ai.ModelRetry("Again.")
        return text

    assert await shown(GatedAgent(agent, make_gate()).stream(QUESTION)) == [f"{TRUE}\n\n", OTHER]


@pytest.mark.parametrize("is_streamed", [False, True])
async def test_a_session_gets_only_a_verified_answer(is_streamed):
    session, requests = agents.SQLiteSession("customer"), []
    for text in (FALSE, TRUE, OTHER):
        agent = openai_agents.GatedAgent(scripted_openai(script := Script(text)), watched_gate(requests))
        await (shown(agent.stream("Q?", session=session)) if is_streamed else agent.answer("Q?", session=session))
    assert [each["content"] for each in await session.get_items()] == ["Q?", TRUE, "Q?", OTHER]
    assert [text for _, text in script.heard[0]] == ["Q?", TRUE, "Q?"]
    assert requests[-1].count("Q?") == 2
    with pytest.raises(UsageError, match="one of them"):
        await agent.answer("Q?", session=session, history=CHAT)
    session.close()


@pytest.mark.parametrize("is_streamed", [False, True])
async def test_an_outer_graph_sees_no_draft(is_streamed):
    agent = SCRIPTED["langgraph"](Script(FALSE), make_gate())

    async def node(state):
        said = await (shown(agent.stream(QUESTION)) if is_streamed else agent.answer(QUESTION))
        return {"messages": [AIMessage(str(said))]}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(saver := InMemorySaver())
    events = await shown(graph.astream_events({"messages": QUESTION}, {"configurable": {"thread_id": "1"}}))
    assert "could not verify" in repr(events)
    assert MARKER not in repr([events, list(saver.list(None))])


def refund_tools(paid):
    def for_pydantic(context: pydantic_ai.RunContext[None], days: int) -> str:
        return paid.append(days) or "Paid."

    async def for_openai(context: agents.RunContextWrapper[None], days: int) -> str:
        return paid.append(days) or "Paid."

    async def for_graph(
        days: int,
        runtime: ToolRuntime,
        config: RunnableConfig,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
    ) -> str:
        """Refund."""
        return paid.append(days) or "Paid."

    return dict(zip(SCRIPTED, (for_pydantic, for_openai, for_graph), strict=True))


@pytest.mark.parametrize("name", SCRIPTED)
async def test_a_guarded_tool_tells_the_agent_what_is_wrong(name):
    paid, reader = [], Reader()
    refund = Gate(verifier=reader).guard(refund_tools(paid)[name])
    script = Script(*(Turn(call=(refund.__name__, {"days": days})) for days in (60, 30)), TRUE)
    assert (await SCRIPTED[name](script, make_gate(), [refund]).run(QUESTION)).body == TRUE
    assert (paid, [claim.path for claim in reader.asked]) == ([30], ["days", "days"])
    role, told = script.heard[1][-1]
    assert role == "tool"
    assert "`days` (60) is wrong" in told
    assert "30 days" in told


async def test_a_guarded_tool_in_an_agent_with_no_gate():
    refund = Gate(verifier=Reader()).guard(refund_tools([])["pydantic-ai"])
    script = Script(Turn(call=(refund.__name__, {"days": 60})), "No.")
    await scripted_pydantic(script, [refund], capabilities=[ExplainBlocked()]).run(QUESTION)
    assert "was not called" in json.dumps(script.heard[1][-1])
    assert "secret" not in openai_agents.explain_blocked(None, ValueError("secret"))
