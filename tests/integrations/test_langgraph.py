import asyncio
import json
import subprocess
import sys

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, RetryPolicy, interrupt

from agentgate import Decision, Documents, Finalizer, StepFailed, UsageError, tool
from agentgate.integrations.langgraph import GatedAgent
from agentgate.testing import FunctionModel, honest_verifier
from tests.integrations.shop import FALSE, MARKER, QUESTION, ROOT, TRUE, down_once, make_gate
from tests.integrations.speakers import graph_agent, saying

ASKED = {"messages": [("user", QUESTION)]}
THREAD = {"configurable": {"thread_id": "1"}}
MODES = ["values", "updates", "messages", "custom", "checkpoints", "tasks", "debug"]


def around(node, checkpointer=None, store=None, **options):
    builder = StateGraph(MessagesState).add_node("inner", node, **options).add_edge(START, "inner")
    return builder.compile(checkpointer or InMemorySaver(), store=store)


def one_node(function):
    return StateGraph(MessagesState).add_node("only", function).add_edge(START, "only").compile()


def waiting(state):
    [pause] = state["__interrupt__"]
    return pause.value


def replacing(pause, text):
    return Command(resume=[{"action": "replace", "target": pause["blocking"][0], "text": text, "by": "support-lead"}])


async def everything_seen(node):
    saver = InMemorySaver()
    graph = around(node, saver)
    chunks = [each async for each in graph.astream(ASKED, THREAD, stream_mode=MODES, subgraphs=True)]
    events = [each async for each in graph.astream_events(ASKED, {"configurable": {"thread_id": "2"}})]
    return repr(chunks), repr(events), repr(list(saver.list(None)))


@pytest.mark.parametrize("answers", [(FALSE,), (FALSE, TRUE, FALSE, TRUE)])
async def test_no_stream_event_or_checkpoint_has_an_unverified_draft(answers):
    assert all(MARKER in each for each in await everything_seen(graph_agent(saying(FALSE))))
    for seen in await everything_seen(GatedAgent(graph_agent(saying(*answers)), make_gate()).compile()):
        assert MARKER not in seen
        assert (TRUE in seen) == (TRUE in answers)


async def test_a_verifier_built_on_langchain_shows_no_draft_either():
    verifier = FunctionModel(RunnableLambda(honest_verifier().respond).ainvoke)
    seen = await everything_seen(GatedAgent(graph_agent(saying(FALSE)), make_gate(verifier)).compile())
    assert "needs_human" in seen[0]
    assert MARKER not in "".join(seen)


def test_the_graph_gains_one_message_and_each_turn_is_a_run_of_its_own():
    graph = GatedAgent(graph_agent(speak := saying(FALSE, TRUE)), make_gate()).compile(InMemorySaver())
    first = graph.invoke(ASKED, THREAD)
    assert [message.text.split("\n")[0] for message in first["messages"]] == [QUESTION, TRUE]
    assert "**Verification**" in first["messages"][-1].text
    second = graph.invoke(ASKED, THREAD)
    assert len(second["messages"]) == 4
    assert len(speak.heard[-1]) == 3
    assert second["agentgate"]["run_id"] != first["agentgate"]["run_id"]


async def test_concurrent_calls_with_no_thread_are_runs_of_their_own():
    graph = GatedAgent(graph_agent(saying(TRUE)), make_gate()).compile()
    states = await asyncio.gather(*(graph.ainvoke(ASKED) for _ in range(5)))
    assert len({state["agentgate"]["run_id"] for state in states}) == 5


def test_a_person_is_asked_until_nothing_blocks_and_the_document_goes_out_once():
    sent = []
    finalizer = Finalizer(tools=[tool(lambda document: sent.append(document), effect="emit", name="send")])
    agent = GatedAgent(graph_agent(speak := saying(FALSE)), make_gate(finalizer=finalizer))
    graph = around(agent.compile())
    pause = waiting(graph.invoke(ASKED, THREAD))
    assert agent.report(pause["run_id"]).claims[0].actual == "Leeds"
    again = waiting(graph.invoke(replacing(pause, "Parcels ship from York."), THREAD))
    assert again["draft_hash"] != pause["draft_hash"]
    assert sent == [graph.invoke(replacing(again, TRUE), THREAD)["messages"][-1].text]
    assert len(speak.heard) == 3
    assert agent._unfinished == {}


@pytest.mark.parametrize(
    "answer",
    [
        "approve",
        True,
        [{"action": "keep", "target": "c1", "by": "support-lead"}],
        [{"action": "delete", "target": "c99", "by": "support-lead"}],
        [{"action": "sign_off", "by": "support-lead"}],
    ],
)
def test_a_bad_answer_is_asked_for_again(answer):
    graph = GatedAgent(graph_agent(saying(FALSE)), make_gate()).compile(InMemorySaver())
    graph.invoke(ASKED, THREAD)
    assert waiting(graph.invoke(Command(resume=answer), THREAD))["refused"]
    state = graph.invoke(Command(resume=Decision.reject(by="support-lead").model_dump()), THREAD)
    assert (state["agentgate"]["status"], len(state["messages"])) == ("rejected", 1)


def test_a_person_may_give_a_new_draft():
    graph = GatedAgent(graph_agent(saying(FALSE)), make_gate()).compile(InMemorySaver())
    graph.invoke(ASKED, THREAD)
    assert graph.invoke(Command(resume={"draft": TRUE}), THREAD)["messages"][-1].text.startswith(TRUE)


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_sign_off_does_not_cover_a_draft_that_came_with_a_later_interrupt(is_stored, tmp_path):
    gate = make_gate(stakes="high", store=tmp_path / "runs.db" if is_stored else None)
    graph = GatedAgent(graph_agent(saying(TRUE)), gate).compile(InMemorySaver())
    graph.invoke(ASKED, THREAD)
    graph.invoke(Command(resume={"draft": f"{TRUE}\n"}), THREAD)
    sign = {"action": "sign_off", "by": "legal"}
    pause = waiting(graph.invoke(Command(resume=[sign]), THREAD))
    assert "must name the text" in pause["refused"]
    state = graph.invoke(Command(resume=[sign | {"draft_hash": pause["draft_hash"]}]), THREAD)
    assert state["agentgate"]["status"] == "emitted"


def test_decisions_made_elsewhere_are_seen_and_make_an_answer_stale(tmp_path):
    gate = make_gate(store=tmp_path / "runs.db")
    graph = GatedAgent(graph_agent(saying(FALSE)), gate).compile(InMemorySaver())
    pause = waiting(graph.invoke(ASKED, THREAD))
    gate.resume_sync(pause["run_id"], draft="Parcels ship from York.")
    stale = waiting(graph.invoke(replacing(pause, TRUE), THREAD))
    assert "older draft" in stale["refused"]
    gate.resume_sync(pause["run_id"], draft=TRUE)
    assert graph.invoke(Command(resume=[]), THREAD)["messages"][-1].text.startswith(TRUE)


@pytest.mark.parametrize("has_store", [False, True])
def test_after_an_outage_the_graph_resumes_the_same_run(has_store, tmp_path):
    gate = make_gate(down_once(), store=tmp_path / "runs.db" if has_store else None)
    graph = around(GatedAgent(graph_agent(speak := saying(TRUE)), gate).compile())
    with pytest.raises(StepFailed, match="model_raised"):
        graph.invoke(ASKED, THREAD)
    assert graph.invoke(None, THREAD)["messages"][-1].text.startswith(TRUE)
    assert len(speak.heard) == 1


def test_a_retry_policy_does_not_shed_a_fail_or_buy_rounds():
    agent = GatedAgent(graph_agent(speak := saying(FALSE, RuntimeError("down"), FALSE)), make_gate())
    policy = RetryPolicy(initial_interval=0, jitter=False, retry_on=StepFailed)
    graph = around(agent.compile(), retry_policy=policy)
    pause = waiting(graph.invoke(ASKED, THREAD))
    assert (agent.report(pause["run_id"]).rounds, len(speak.heard)) == (3, 4)
    assert graph.invoke(replacing(pause, TRUE), THREAD)["messages"][-1].text.startswith(TRUE)


RESUME = """
import json, sys
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from agentgate.integrations.langgraph import GatedAgent
from tests.integrations.shop import make_gate

folder, decisions = sys.argv[1], json.loads(sys.argv[2])
agent = StateGraph(MessagesState).add_node("never", lambda state: 1 / 0).add_edge(START, "never").compile()
with SqliteSaver.from_conn_string(folder + "/graph.db") as saver:
    graph = GatedAgent(agent, make_gate(store=folder + "/runs.db")).compile(saver)
    print(graph.invoke(Command(resume=decisions), {"configurable": {"thread_id": "1"}})["messages"][-1].text)
"""


def test_the_human_step_outlives_its_process(tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "graph.db")) as saver:
        graph = GatedAgent(graph_agent(saying(FALSE)), make_gate(store=tmp_path / "runs.db")).compile(saver)
        pause = waiting(graph.invoke(ASKED, THREAD))
    command = [sys.executable, "-c", RESUME, str(tmp_path), json.dumps(replacing(pause, TRUE).resume)]
    assert subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.startswith(TRUE)


def test_with_no_store_a_lost_run_says_so():
    saver = InMemorySaver()
    first, second = (GatedAgent(graph_agent(saying(FALSE)), make_gate()).compile(saver) for _ in range(2))
    pause = waiting(first.invoke(ASKED, THREAD))
    with pytest.raises(UsageError, match="needs a store"):
        second.invoke(replacing(pause, TRUE), THREAD)


def test_settings_context_store_and_sources_come_through():
    def answer(state, config, runtime):
        town = runtime.store.get(("towns",), config["configurable"]["user"]).value["name"]
        return {"messages": [AIMessage(f"Order {runtime.context['order']} leaves {town}.")]}

    store = InMemoryStore()
    store.put(("towns",), "u1", {"name": "Bath"})
    graph = around(GatedAgent(one_node(answer), make_gate()).compile(), store=store)
    order = Documents({"order.md": "Order 7 leaves Bath.\nIt is paid."}, name="order")
    config = {"configurable": {"thread_id": "1", "user": "u1", "agentgate_sources": [order]}}
    text = graph.invoke(ASKED, config, context={"order": 7})["messages"][-1].text
    assert text.startswith("Order 7 leaves Bath.")
    assert "1 PASS" in text


@pytest.mark.parametrize(
    ("node", "code"), [(lambda state: {}, "no_draft"), (lambda state: interrupt("May I?"), "needs_approval")]
)
def test_an_agent_that_does_not_answer_is_an_error(node, code):
    assert GatedAgent(one_node(node), make_gate()).run_sync(QUESTION).report.error.code == code


def test_what_would_keep_or_show_a_draft_is_refused():
    with pytest.raises(UsageError, match="checkpointer"):
        GatedAgent(around(graph_agent(saying(TRUE))), make_gate())
    agent = GatedAgent(graph_agent(saying(TRUE)), make_gate())
    for options in ({"stream_mode": "messages"}, {"config": {"callbacks": [object()]}}):
        with pytest.raises(UsageError):
            agent.run_sync(QUESTION, **options)


def test_one_node_may_call_the_graph_twice():
    gated = GatedAgent(graph_agent(saying(TRUE, "Backups run weekly.")), make_gate()).compile()
    graph = around(lambda state: {"messages": [gated.invoke(state)["messages"][-1] for _ in range(2)]})
    texts = [message.text.split("\n")[0] for message in graph.invoke(ASKED, THREAD)["messages"]]
    assert texts == [QUESTION, TRUE, "Backups run weekly."]
