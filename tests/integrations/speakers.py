"""An agent in each framework whose model is `speak(heard)`: from the texts of its conversation to its answer."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import agents
import httpx2
import openai
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message
from langchain_core.language_models.chat_models import BaseChatModel, agenerate_from_stream
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import TypeAdapter
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentgate import GateBlocked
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


class Turn(NamedTuple):
    """One reply of a scripted model. Among its `pieces` of text, an event is waited for and an exception is raised."""

    pieces: Sequence[Any] = ()
    call: tuple[str, dict] | None = None
    is_cut_off: bool = False


class Script:
    """Gives the turns in order, then repeats the last. `heard` has the roles and texts that each one answered."""

    def __init__(self, *turns):
        self.turns, self.heard = [Turn([each]) if isinstance(each, str) else each for each in turns], []
        self.writing = 0

    def next(self, heard):
        self.heard.append(heard)
        return self.turns[min(len(self.heard), len(self.turns)) - 1], f"call{len(self.heard)}"

    async def pieces(self, turn):
        self.writing += 1
        try:
            for piece in turn.pieces:
                if isinstance(piece, Exception):
                    raise piece
                if isinstance(piece, asyncio.Event):
                    await piece.wait()
                else:
                    yield piece
        finally:
            self.writing -= 1

    def client(self):
        """The real OpenAI client, on a transport that speaks Chat Completions."""
        transport = httpx2.MockTransport(self._respond)
        return openai.AsyncOpenAI(
            api_key="dummy",
            base_url="http://models.example.org/v1",
            max_retries=0,
            http_client=httpx2.AsyncClient(transport=transport),
        )

    async def _respond(self, request):
        body = json.loads(request.content)
        turn, call_id = self.next([(each["role"], _text(each.get("content"))) for each in body["messages"]])
        ending = "length" if turn.is_cut_off else "tool_calls" if turn.call else "stop"
        function = turn.call and {"name": turn.call[0], "arguments": json.dumps(turn.call[1])}
        calls = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
        calls, common = calls if turn.call else {}, {"id": call_id, "created": 1, "model": "any"}
        if not body.get("stream"):
            text = "".join([each async for each in self.pieces(turn)])
            choice = {"index": 0, "message": {"role": "assistant", "content": text, **calls}, "finish_reason": ending}
            return httpx2.Response(200, json={**common, "object": "chat.completion", "choices": [choice]})

        def event(delta, ending=None):
            choices = [{"index": 0, "delta": delta, "finish_reason": ending}]
            return f"data: {json.dumps({**common, 'object': 'chat.completion.chunk', 'choices': choices})}\n\n".encode()

        async def events():
            async for piece in self.pieces(turn):
                yield event({"role": "assistant", "content": piece})
            yield event(calls) + event({}, ending) + b"data: [DONE]\n\n"

        return httpx2.Response(200, content=events(), headers={"content-type": "text/event-stream"})


def _text(content):
    return "".join(each["text"] for each in content) if isinstance(content, list) else content or ""


class ScriptedChat(BaseChatModel):
    script: Any
    _llm_type: ClassVar[str] = "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        raise NotImplementedError

    async def _agenerate(self, messages, stop=None, run_manager=None, **options):
        return await agenerate_from_stream(self._astream(messages))

    async def _astream(self, messages, stop=None, run_manager=None, **options):
        roles = {"human": "user", "ai": "assistant"}
        turn, call_id = self.script.next([(roles.get(each.type, each.type), str(each.text)) for each in messages])
        async for piece in self.script.pieces(turn):
            yield ChatGenerationChunk(message=AIMessageChunk(piece))
        calls = [{"name": turn.call[0], "args": json.dumps(turn.call[1]), "id": call_id}] if turn.call else []
        ending = {"finish_reason": "length" if turn.is_cut_off else "stop"}
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=calls), generation_info=ending)


def scripted_pydantic(script, tools=(), output=str, **options):
    model = OpenAIChatModel("any", provider=OpenAIProvider(openai_client=script.client()))
    output = output if output is str else pydantic_ai.PromptedOutput(output, template=False)
    return pydantic_ai.Agent(model, tools=tools, output_type=output, **options)


def scripted_openai(script, tools=(), output=str, **options):
    tools = [agents.function_tool(each, failure_error_function=openai_agents.explain_blocked) for each in tools]
    model = agents.OpenAIChatCompletionsModel("any", script.client())
    return agents.Agent(name="support", model=model, tools=tools, output_type=output, **options)


class TypedState(MessagesState):
    structured_response: Any


def scripted_graph(script, tools=(), output=str):
    async def answer(state):
        reply = await ScriptedChat(script=script).ainvoke(state["messages"])
        if output is str or reply.tool_calls:
            return {"messages": [reply]}
        return {"messages": [reply], "structured_response": TypeAdapter(output).validate_json(reply.text)}

    graph = StateGraph(TypedState).add_node(answer).add_node(ToolNode(tools, handle_tool_errors=GateBlocked))
    graph.add_edge(START, "answer").add_conditional_edges("answer", tools_condition).add_edge("tools", "answer")
    return graph.compile()


def _gated(kind, build):
    return lambda script, gate, tools=(), output=str, **options: kind(build(script, tools, output), gate, **options)


SCRIPTED = {
    "pydantic-ai": _gated(GatedAgent, scripted_pydantic),
    "openai-agents": _gated(openai_agents.GatedAgent, scripted_openai),
    "langgraph": _gated(langgraph.GatedAgent, scripted_graph),
}
