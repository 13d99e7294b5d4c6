"""What an agent says that it did, against its own tool calls, through each real framework."""

import asyncio

import pydantic_ai
import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from pydantic import BaseModel
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.models.test import TestModel as CannedModel

from agentgate import Documents, Gate, Verifier, tool
from agentgate.integrations import langgraph
from agentgate.integrations.pydantic_ai import GatedAgent
from agentgate.testing import honest_verifier
from tests.embedding.kit import NOTES
from tests.integrations.speakers import SCRIPTED, Script, Turn, TypedState, scripted_pydantic

every = pytest.mark.parametrize("gated", SCRIPTED.values(), ids=SCRIPTED)
DONE, DECLINED, ASK = "The order was refunded.", "The card was declined.", "Refund it."
CALL = Turn(call=("refund", {}))


class Auditor(Verifier):
    """Passes what a result says, fails the rest if the record is whole, and otherwise cannot tell."""

    def __init__(self, *, outages=0):
        super().__init__()
        self.outages, self.seen = outages, []

    async def judge(self, draft, claims, tools):
        if self.outages:
            self.outages -= 1
            raise ConnectionError("down")
        path = (await tools.call("glob", pattern="**/calls.txt")).text.split()[0]
        self.seen.append(text := (await tools.call("read_file", path=path)).text)
        return [{"claim_id": claim.id, **NOTES, **self._verdict(claim, text, path)} for claim in claims]

    def _verdict(self, claim, text, path):
        if claim.quote in text:
            return {"verdict": "PASS", "quotes": [claim.quote], "dismiss": "A result says so."}
        return {"verdict": "FAIL", "lines": [f"{path}:1"]} if "This is all" in text else {"verdict": "UNVERIFIABLE"}


def refunds(*outcomes):
    left = list(outcomes)

    def refund() -> str:
        """Refund the order."""
        return left.pop(0)

    return [refund]


@every
@pytest.mark.parametrize("outcome", [DONE, DECLINED])
@pytest.mark.parametrize("way", ["run", "answer", "stream"])
async def test_only_what_was_done_may_be_said(gated, outcome, way):
    agent = gated(Script(CALL, DONE), Gate(verifier=(auditor := Auditor())), refunds(outcome), tool_results=True)
    if way == "stream":
        is_out = [piece async for piece in agent.stream(ASK)] == [DONE]
    else:
        is_out = (await agent.answer(ASK)).verified if way == "answer" else (await agent.run(ASK)).status == "emitted"
    assert is_out == (outcome == DONE)
    assert auditor.seen[-1].count("Called refund") == 1


@every
async def test_a_paragraph_is_checked_against_the_calls_so_far(gated):
    script = Script(CALL, Turn([f"{DONE}\n\n", asyncio.Event()]))
    stream = gated(script, Gate(verifier=Auditor()), refunds(DONE), tool_results=True).stream(ASK)
    assert await anext(stream) == f"{DONE}\n\n"
    await stream.aclose()


@every
async def test_acting_again_can_make_the_same_sentence_true(gated):
    gate = Gate(verifier=(auditor := Auditor()))
    result = await gated(Script(CALL, DONE, CALL, DONE), gate, refunds(DECLINED, DONE), tool_results=True).run(ASK)
    assert (result.body, result.report.rounds, auditor.seen[-1].count("Called refund")) == (DONE, 2, 2)


@every
async def test_it_is_off_unless_asked_for(gated):
    gate = Gate(verifier=Verifier(sources=[Documents({"a.md": "Hello."})]))
    result = await gated(Script(CALL, DONE), gate, refunds(DONE)).run(ASK)
    assert result.state.start.profile.sources == ("documents",)


@pytest.mark.parametrize("name", SCRIPTED)
async def test_calls_in_the_history_count(name):
    history = {
        "pydantic-ai": [
            pydantic_ai.ModelResponse([pydantic_ai.ToolCallPart("refund", {}, "0")]),
            pydantic_ai.ModelRequest([pydantic_ai.ToolReturnPart("refund", DONE, "0")]),
        ],
        "openai-agents": [
            {"type": "function_call", "call_id": "0", "name": "refund", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "0", "output": DONE},
        ],
        "langgraph": [
            AIMessage("", tool_calls=[{"name": "refund", "args": {}, "id": "0"}]),
            ToolMessage(DONE, tool_call_id="0"),
        ],
    }[name]
    agent = SCRIPTED[name](Script(DECLINED, DONE), Gate(verifier=(auditor := Auditor())), tool_results=True)
    assert (await agent.answer("Is it done?", history=history)).text == DONE
    assert auditor.seen[-1].count("Called ") == 1


@every
async def test_calls_in_a_history_of_another_shape_count(gated):
    history = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "0", "name": "refund", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "0", "content": DONE}]},
    ]
    agent = gated(Script(DONE), Gate(verifier=(auditor := Auditor())), tool_results=True)
    assert (await agent.answer("Is it done?", history=history)).text == DONE
    assert auditor.seen[-1].count("Called ") == 1


@every
async def test_a_history_may_be_an_apps_own_rows(gated):
    rows = [{"role": "user", "content": "Hi.", "id": 7}, {"role": "assistant", "content": "Hello.", "name": "bot"}]
    agent = gated(script := Script(CALL, DONE), Gate(verifier=Auditor()), refunds(DONE), tool_results=True)
    assert (await agent.answer(ASK, history=rows)).text == DONE
    assert script.heard[0] == [("user", "Hi."), ("assistant", "Hello."), ("user", ASK)]


@every
@pytest.mark.parametrize(
    ("outcome", "is_true"),
    [
        (DONE, True),
        (f"Thank you.\n{DONE}", True),
        ('{"order": "refunded"}', True),
        (f'{{"ok": true, "message": "{DONE}"}}', True),
        (DECLINED, False),
        ('{"order": "not refunded"}', False),
    ],
)
async def test_the_honest_stand_in_reads_results(gated, outcome, is_true):
    agent = gated(Script(CALL, DONE), Gate(verifier=Verifier(honest_verifier())), refunds(outcome), tool_results=True)
    assert (await agent.answer(ASK)).verified == is_true


@every
async def test_a_runs_own_tools_go_to_the_verifier(gated):
    lookup = tool(lambda: f"Found. {DONE}", effect="read", name="lookup")
    result = await gated(Script(DONE), Gate(verifier=Verifier(honest_verifier()))).run(ASK, tools=[lookup])
    assert [claim.verdict for claim in result.report.claims] == ["PASS"]


@every
@pytest.mark.parametrize("sources", [(), [Documents({"a.md": "Hello."})]])
async def test_a_resumed_result_keeps_its_calls(gated, sources):
    agent = gated(Script(CALL, DONE), Gate(verifier=Auditor(outages=1)), refunds(DONE), tool_results=True)
    assert (first := await agent.run(ASK, sources=sources)).status == "error"
    assert (await agent.resume(first, sources=sources)).body == DONE


@every
async def test_lost_calls_let_nothing_through(gated, tmp_path):
    def agent(auditor, *turns):
        gate = Gate(verifier=auditor, store=tmp_path / "runs.db")
        return gated(Script(*turns), gate, refunds(DECLINED), tool_results=True)

    first = await agent(Auditor(outages=1), CALL, DONE).run(ASK)
    assert (await agent(auditor := Auditor(), DONE).resume(first.run_id)).status == "needs_human"
    assert "Other calls may have been made" in auditor.seen[0]


@every
async def test_an_agent_that_raised_may_have_acted(gated):
    script, auditor = Script(CALL, Turn([RuntimeError("down")]), "Nothing was refunded."), Auditor()
    agent = gated(script, Gate(verifier=auditor), refunds(DONE), tool_results=True)
    assert (await agent.resume(await agent.run(ASK))).status == "needs_human"
    assert "This is all" not in auditor.seen[0]


async def test_calls_that_the_agent_forgets_are_kept():
    def last_only(messages):
        return [pydantic_ai.ModelRequest([pydantic_ai.UserPromptPart("Go on.")])]

    agent = scripted_pydantic(Script(CALL, CALL, DONE), refunds(DONE, "No."), capabilities=[ProcessHistory(last_only)])
    assert (await GatedAgent(agent, Gate(verifier=(auditor := Auditor())), tool_results=True).run(ASK)).body == DONE
    assert auditor.seen[0].count("Called refund") == 2


class Reply(BaseModel):
    text: str


async def test_a_typed_answer_does_not_vouch_for_itself():
    call = AIMessage("", tool_calls=[{"name": "Reply", "args": {"text": DONE}, "id": "1"}])
    update = {"messages": [call, ToolMessage(DONE, tool_call_id="1")], "structured_response": Reply(text=DONE)}
    graph = StateGraph(TypedState).add_node("answer", lambda state: update).add_edge(START, "answer").compile()
    typed = pydantic_ai.Agent(CannedModel(custom_output_args={"text": DONE}), output_type=Reply)
    for kind, agent in ((langgraph.GatedAgent, graph), (GatedAgent, typed)):
        gate = Gate(verifier=(auditor := Auditor()), max_rounds=1)
        assert (await kind(agent, gate, tool_results=True).run(ASK)).status == "needs_human"
        assert "No tool calls." in auditor.seen[0]


async def test_a_graph_keeps_its_calls_while_a_person_decides(tmp_path):
    gate = Gate(verifier=Auditor(), store=tmp_path / "runs.db", max_rounds=1)
    gated = SCRIPTED["langgraph"](Script(CALL, DONE), gate, refunds(DECLINED), tool_results=True)
    graph, thread = gated.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    await graph.ainvoke({"messages": ASK}, thread)
    state = await graph.ainvoke(Command(resume={"draft": DECLINED}), thread)
    assert state["messages"][-1].text.startswith(DECLINED)


async def test_a_tool_that_raised_in_the_agents_sdk_is_marked():
    gate = Gate(verifier=(auditor := Auditor()), max_rounds=1)
    await SCRIPTED["openai-agents"](Script(CALL, DONE), gate, refunds(), tool_results=True).run(ASK)
    assert "refund FAILED" in auditor.seen[0]
