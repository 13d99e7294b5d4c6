"""A LangGraph agent behind the gate, with a person after the last round. Needs the extra `langgraph`, and no key."""

import os

from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from agentgate import Gate
from agentgate.integrations.langgraph import GatedAgent
from shop import QUESTION, SCRIPTS, TRUE, verifier

os.environ["LANGSMITH_TRACING"] = "false"


def scripted(answers: list[str]):
    model = FakeListChatModel(responses=answers)
    builder = StateGraph(MessagesState).add_node("answer", lambda state: {"messages": model.invoke(state["messages"])})
    return builder.add_edge(START, "answer").compile()


for name, answers in SCRIPTS.items():
    gated = GatedAgent(scripted(answers), Gate(verifier=verifier))
    graph, thread = gated.compile(InMemorySaver()), {"configurable": {"thread_id": name}}

    state = graph.invoke({"messages": [("user", QUESTION)]}, thread)
    print(f"{name}: {state['agentgate']['status']}")
    if "__interrupt__" in state:
        [claim] = gated.report(state["agentgate"]["run_id"]).claims
        print(f"  {claim.evidence[0].locator} says {claim.actual}, so a person replaces the claim:")
        decision = {"action": "replace", "target": claim.id, "text": TRUE, "by": "support-lead"}
        state = graph.invoke(Command(resume=[decision]), thread)
    print(" ", state["messages"][-1].text.splitlines()[0])
