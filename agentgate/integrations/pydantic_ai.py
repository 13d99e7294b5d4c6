"""A pydantic-ai agent behind a gate."""

from collections.abc import AsyncIterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import UnionType
from typing import Any, Union, get_origin

from agentgate import Gate, GateBlocked, Result, StepFailed, UsageError
from agentgate.core.records import Turn
from agentgate.history import field
from agentgate.integrations.extras import needs_extra
from agentgate.integrations.gated import UNFINISHED, AgentConversation, Gated, cut_off
from agentgate.integrations.streaming import Write

with needs_extra("pydantic-ai"):
    from pydantic_ai import DeferredToolRequests, NativeOutput, PromptedOutput, RunContext, ToolFailed, ToolOutput
    from pydantic_ai.agent import AbstractAgent
    from pydantic_ai.capabilities import AbstractCapability, ProcessEventStream
    from pydantic_ai.messages import (
        AgentStreamEvent,
        BaseToolCallPart,
        ModelMessage,
        ModelMessagesTypeAdapter,
        ModelRequest,
        ModelResponse,
        PartDeltaEvent,
        PartStartEvent,
        TextPart,
        TextPartDelta,
        UserPromptPart,
    )

__all__ = ["ExplainBlocked", "GatedAgent", "new_messages"]

# These say where the conversation starts, and later rounds go on from where it stands.
_FIRST_ROUND_ONLY = ("message_history", "conversation", "conversation_id", "deferred_tool_results")


class ExplainBlocked(AbstractCapability[Any]):
    """Tells the model why a guarded tool was not called, where `GateBlocked` would end the run. `GatedAgent` has it."""

    async def on_tool_execute_error(self, ctx: RunContext[Any], *, error: Exception, **call: Any) -> Any:
        if isinstance(error, GateBlocked):
            raise ToolFailed(str(error)) from error
        raise error


@dataclass
class _NoteCalls(AbstractCapability[Any]):
    conversation: AgentConversation

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        """Each message passes here before a history processor can drop it."""
        self.note([each for name in ("request", "model_response") if (each := field(node, name))])
        return node

    def note(self, messages: Sequence[ModelMessage]) -> None:
        for message in messages:
            for part in message.parts:
                if call_id := field(part, "tool_call_id"):
                    key = part.part_kind, call_id, field(part, "timestamp") or message.timestamp
                    self.conversation.note(key, {"kind": message.kind, "parts": [part]})


class GatedAgent(Gated):
    """Runs `agent` as the Drafter of `gate`. It gives verified output, never the agent's own messages.

    With `tool_results`, its tool calls and their results are a source too.
    """

    _HISTORY_OPTIONS = ("message_history", "conversation")

    def __init__(self, agent: AbstractAgent[Any, Any], gate: Gate, *, tool_results: bool = False) -> None:
        super().__init__(gate, tool_results)
        if not isinstance(agent, AbstractAgent):
            raise UsageError(f"`agent` must be a pydantic-ai Agent, not {type(agent).__name__}.")
        self._agent = agent
        self._check({})

    def _check(self, options: Mapping[str, Any]) -> None:
        capabilities: list[object] = []
        for each in (self._agent.root_capability, *(options.get("capabilities") or ())):
            if isinstance(each, AbstractCapability):
                each.apply(capabilities.append)
        has_handler = options.get("event_stream_handler") or self._agent.event_stream_handler
        if has_handler or any(isinstance(each, ProcessEventStream) for each in capabilities):
            raise UsageError(
                "An event stream would show drafts before they are verified. "
                "Remove the event_stream_handler or ProcessEventStream, and use GatedAgent.stream."
            )

    async def _ask(self, prompt: str, conversation: AgentConversation) -> tuple[object, Sequence[Any]]:
        options = {"infer_name": False, **conversation.options}
        if conversation.messages is not None:
            options = {name: value for name, value in options.items() if name not in _FIRST_ROUND_ONLY}
        if earlier := conversation.messages or conversation.history:
            options["message_history"] = earlier
        calls = _NoteCalls(conversation)
        calls.note(earlier or await self._kept_history(prompt, conversation))
        options["capabilities"] = [ExplainBlocked(), calls, *(options.get("capabilities") or ())]
        if conversation.write:
            options["event_stream_handler"] = partial(_forward, conversation.write)
        answer = await self._agent.run(prompt, **options)
        calls.note(answer.all_messages())
        if answer.response.finish_reason in UNFINISHED:
            raise cut_off()
        if isinstance(answer.output, DeferredToolRequests):
            raise StepFailed("needs_approval", "A tool waits for approval, which a gated agent cannot ask for.")
        return answer.output, answer.all_messages()

    def _as_own(self, message: Any) -> Any:
        if field(message, "kind") not in ("request", "response"):
            return None
        return ModelMessagesTypeAdapter.validate_python([message])[0] if isinstance(message, Mapping) else message

    def _of_turn(self, turn: Turn) -> ModelMessage:
        text = turn.content
        return ModelRequest([UserPromptPart(text)]) if turn.role == "user" else ModelResponse([TextPart(text)])

    async def _kept_history(self, prompt: str, conversation: AgentConversation) -> Sequence[Any]:
        options = conversation.options
        return options.get("message_history") or field(options.get("conversation"), "messages") or ()

    def _output_type(self, options: Mapping[str, Any]) -> Any:
        kind = options.get("output_type") or self._agent.output_type
        if isinstance(kind, ToolOutput | NativeOutput | PromptedOutput):
            kind = kind.output if isinstance(kind, ToolOutput) else kind.outputs
        is_one_type = isinstance(kind, type) or get_origin(kind) not in (None, Union, UnionType)
        return kind if is_one_type else None


async def _forward(write: Write, context: RunContext[Any], events: AsyncIterable[AgentStreamEvent]) -> None:
    write(None)
    async for event in events:
        match event:
            case PartStartEvent(part=TextPart(content=text)) | PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                write(text)
            case PartStartEvent(part=BaseToolCallPart()):
                write(None)
            case _ if event.event_kind == "model_response_rejected":
                write(None)


def new_messages(result: Result) -> list[ModelMessage]:
    """The prompt and the verified answer, to add to a `message_history`. Raises `GateBlocked` unless emitted."""
    return [ModelRequest([UserPromptPart(result.task)]), ModelResponse([TextPart(result.body)])]
