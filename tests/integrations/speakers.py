"""An agent in each framework whose model is `speak(heard)`: from the texts of its conversation to its answer."""

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai.models.function import FunctionModel

from agentgate.integrations import langgraph, openai_agents
from agentgate.integrations.pydantic_ai import GatedAgent


def saying(*answers):
    """Gives the answers in turn, then repeats the last. `heard` has each conversation that it was shown."""

    async def speak(heard):
        speak.heard.append(heard)
        answer = answers[min(len(speak.heard), len(answers)) - 1]
        if isinstance(answer, Exception):
            raise answer
        return answer

    speak.heard = []
    return speak


def pydantic_agent(speak, **options):
    async def respond(messages, info):
        heard = [part.content for message in messages for part in message.parts]
        return pydantic_ai.ModelResponse([pydantic_ai.TextPart(await speak(heard))])

    return pydantic_ai.Agent(FunctionModel(respond), **options)


def openai_agent(speak, **options):
    async def respond(call):
        contents = [item["content"] for item in call.input if "content" in item]
        return [
            assistant_message(await speak([each if isinstance(each, str) else each[0]["text"] for each in contents]))
        ]

    return agents.Agent(name="support", model=ScriptedModel([ModelStep.respond(respond)] * 20), **options)


def graph_agent(speak):
    async def answer(state, writer):
        text = await speak([message.text for message in state["messages"]])
        writer(text)
        return {"messages": [await GenericFakeChatModel(messages=iter([text])).ainvoke(state["messages"])]}

    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()


FRAMEWORKS = {
    "pydantic-ai": lambda speak, gate: GatedAgent(pydantic_agent(speak), gate),
    "openai-agents": lambda speak, gate: openai_agents.GatedAgent(openai_agent(speak), gate),
    "langgraph": lambda speak, gate: langgraph.GatedAgent(graph_agent(speak), gate),
}
