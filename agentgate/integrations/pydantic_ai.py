"""A pydantic-ai agent behind a gate."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentgate import Gate, Result, UsageError
from agentgate.integrations.extras import needs_extra
from agentgate.integrations.gated import AgentConversation, Gated

with needs_extra("pydantic-ai"):
    from pydantic_ai.agent import AbstractAgent
    from pydantic_ai.capabilities import AbstractCapability, ProcessEventStream
    from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, UserPromptPart

__all__ = ["GatedAgent", "new_messages"]

# These say where the conversation starts, and later rounds go on from where it stands.
_FIRST_ROUND_ONLY = ("message_history", "conversation", "conversation_id", "deferred_tool_results")


class GatedAgent(Gated):
    """Runs `agent` as the Drafter of `gate`. It gives a `Result`, never a stream or the agent's own messages."""

    def __init__(self, agent: AbstractAgent[Any, Any], gate: Gate) -> None:
        super().__init__(gate)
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
                "Remove the event_stream_handler or ProcessEventStream, and follow the run with Gate(on_progress=...)."
            )

    async def _ask(self, prompt: str, conversation: AgentConversation) -> tuple[object, Sequence[Any]]:
        options = {"infer_name": False, **conversation.options}
        if conversation.messages is not None:
            options = {name: value for name, value in options.items() if name not in _FIRST_ROUND_ONLY}
            options["message_history"] = conversation.messages
        answer = await self._agent.run(prompt, **options)
        return answer.output, answer.all_messages()


def new_messages(result: Result) -> list[ModelMessage]:
    """The prompt and the verified answer, to add to a `message_history`. Raises `GateBlocked` unless emitted."""
    return [ModelRequest([UserPromptPart(result.task)]), ModelResponse([TextPart(result.body)])]
