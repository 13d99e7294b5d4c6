"""An answer that stopped at its token limit is never emitted."""

import agents
import httpx2
import openai
import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from agentgate import Gate
from agentgate.integrations import langgraph, openai_agents
from tests.embedding.kit import Reader
from tests.integrations.shop import QUESTION, TRUE, make_gate
from tests.integrations.speakers import SCRIPTED, Script, ScriptedChat, Turn, scripted_openai

every = pytest.mark.parametrize("gated", SCRIPTED.values(), ids=SCRIPTED)
CUT = Turn([f"{TRUE}\n\n", "Backups run weekly"], is_cut_off=True)


class Terms(BaseModel):
    days: int


def graph_of(node):
    agent = StateGraph(MessagesState).add_node("answer", node).add_edge(START, "answer").compile()
    return langgraph.GatedAgent(agent, make_gate())


@every
async def test_a_run_ends_in_error_and_can_be_resumed(gated):
    agent = gated(Script(CUT, TRUE), make_gate())
    assert (result := await agent.run(QUESTION)).report.error.code == "cut_off"
    assert (await agent.resume(result)).body == TRUE


@every
async def test_a_stream_ends_in_the_fallback(gated):
    stream = gated(Script(CUT), make_gate()).stream(QUESTION, fallback="Sorry.")
    assert [each async for each in stream] == [f"{TRUE}\n\n", "Sorry."]
    assert (stream.verified, stream.error.code) == (False, "cut_off")


@every
async def test_a_value_that_happens_to_parse_is_not_used(gated):
    agent = gated(Script(Turn(['{"days": 30}'], is_cut_off=True)), Gate(verifier=Reader()), output=Terms)
    assert (await agent.run(QUESTION)).status == "error"


async def test_after_a_handoff():
    author = scripted_openai(Script(CUT))
    triage = scripted_openai(Script(Turn(call=("transfer_to_support", {}))), handoffs=[author]).clone(name="triage")
    assert (await openai_agents.GatedAgent(triage, make_gate()).run(QUESTION)).report.error.code == "cut_off"
    assert (await agents.Runner.run(author, QUESTION)).final_output.endswith("weekly")


async def test_the_responses_api():
    output = [assistant_message(TRUE).to_dict()]
    body = {"id": "1", "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": output}
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(lambda request: httpx2.Response(200, json=body)))
    client = openai.AsyncOpenAI(api_key="dummy", base_url="http://models.example.org/v1", http_client=http)
    agent = agents.Agent(name="support", model=agents.OpenAIResponsesModel("any", client))
    assert (
        "max_output_tokens" in (await openai_agents.GatedAgent(agent, make_gate()).run(QUESTION)).report.error.message
    )


@pytest.mark.parametrize(("used", "status"), [(7, "emitted"), (8, "error")])
async def test_a_model_that_gives_no_reason_is_judged_by_its_count(used, status):
    model = ScriptedModel([ModelStep([assistant_message(TRUE)], agents.Usage(output_tokens=used))])
    agent = agents.Agent(name="support", model=model, model_settings=agents.ModelSettings(max_tokens=8))
    assert (await openai_agents.GatedAgent(agent, make_gate()).run(QUESTION)).status == status


@pytest.mark.parametrize(
    "metadata",
    [
        {"stop_reason": "max_tokens"},
        {"finish_reason": "MAX_TOKENS"},
        {"done_reason": "length"},
        {"status": "incomplete"},
    ],
)
async def test_each_vendors_word_in_langchain(metadata):
    agent = graph_of(lambda state: {"messages": [AIMessage(TRUE, response_metadata=metadata)]})
    assert (await agent.run(QUESTION)).report.error.code == "cut_off"


async def test_a_node_that_passes_on_only_the_text():
    async def node(state):
        return {"messages": [("ai", (await ScriptedChat(script=Script(CUT)).ainvoke(state["messages"])).text)]}

    assert (await graph_of(node).run(QUESTION)).report.error.code == "cut_off"


async def test_a_router_that_is_held_to_one_token_is_no_cut_off():
    async def node(state):
        await ScriptedChat(script=Script(Turn(["ship"], is_cut_off=True))).ainvoke(state["messages"])
        return {"messages": [("ai", TRUE)]}

    assert (await graph_of(node).run(QUESTION)).body == TRUE
