import pytest
from pydantic_ai import Agent, ModelResponse, RunContext, TextPart, ToolCallPart
from pydantic_ai.capabilities import ProcessEventStream
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel as CannedModel

from agentgate import Draft, GateBlocked, UsageError
from agentgate.integrations.pydantic_ai import GatedAgent, new_messages
from tests.integrations.shop import FALSE, MARKER, QUESTION, TRUE, make_gate
from tests.integrations.speakers import pydantic_agent, saying


async def test_a_history_gets_only_the_verified_answer():
    agent = GatedAgent(pydantic_agent(speak := saying(FALSE, TRUE, FALSE, TRUE)), make_gate())
    history = new_messages(await agent.run(QUESTION))
    await agent.run("And returns?", message_history=history)
    assert speak.heard[2] == [QUESTION, TRUE, "And returns?"]
    assert speak.heard[3][:4] == [QUESTION, TRUE, "And returns?", FALSE]
    assert len(history) == 2
    assert MARKER not in repr(history)


async def test_a_conversation_is_continued_and_not_changed():
    plain = pydantic_agent(speak := saying("Hello.", FALSE, TRUE))
    conversation = (await plain.run("Hi.")).conversation
    assert (await GatedAgent(plain, make_gate()).run(QUESTION, conversation=conversation)).body == TRUE
    assert speak.heard[2][:3] == ["Hi.", "Hello.", QUESTION]
    assert MARKER not in repr(conversation.messages)


async def test_a_blocked_run_has_no_messages():
    with pytest.raises(GateBlocked):
        new_messages(await GatedAgent(pydantic_agent(saying(FALSE)), make_gate()).run(QUESTION))


async def test_deps_reach_a_tool_which_is_not_called_again_in_round_two():
    def respond(messages, info):
        return ModelResponse([{1: ToolCallPart("book"), 3: TextPart(FALSE), 5: TextPart(TRUE)}[len(messages)]])

    agent, booked = Agent(FunctionModel(respond), deps_type=str), []

    @agent.tool
    def book(context: RunContext[str]) -> str:
        booked.append(context.deps)
        return "Booked."

    assert (await GatedAgent(agent, make_gate()).run(QUESTION, deps="order-7")).body == TRUE
    assert booked == ["order-7"]


async def test_an_agent_may_log_its_claims():
    draft = {"text": TRUE, "claims": [{"text": TRUE, "quote": "ship from Leeds"}]}
    result = await GatedAgent(Agent(CannedModel(custom_output_args=draft), output_type=Draft), make_gate()).run("Go.")
    assert "logged" in [claim.origin for claim in result.report.claims]


async def test_streams_are_refused_before_the_model_is_called():
    async def handler(context, events): ...

    speak = saying(FALSE)
    with pytest.raises(UsageError, match="stream"):
        GatedAgent(pydantic_agent(speak, capabilities=[ProcessEventStream(handler)]), make_gate())
    for options in ({"event_stream_handler": handler}, {"capabilities": [ProcessEventStream(handler)]}):
        with pytest.raises(UsageError, match="stream"):
            await GatedAgent(pydantic_agent(speak), make_gate()).run(QUESTION, **options)
    assert speak.heard == []
