"""An agent of the OpenAI Agents SDK behind a gate."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentgate import Gate, Result, StepFailed, UsageError
from agentgate.integrations.extras import needs_extra
from agentgate.integrations.gated import AgentConversation, Gated

with needs_extra("openai-agents"):
    from agents import Agent, RunConfig, Runner

__all__ = ["GatedAgent"]

_KEPT_BY_THE_SERVER = ("conversation_id", "previous_response_id", "auto_previous_response_id")


class GatedAgent(Gated):
    """Runs `agent` as the Drafter of `gate`. It gives a `Result`, never a stream or the agent's own items.

    A `session` is read before the first round, and gets the prompt and the answer only once that is emitted.
    """

    def __init__(self, agent: Agent[Any], gate: Gate) -> None:
        super().__init__(gate)
        if not isinstance(agent, Agent):
            raise UsageError(f"`agent` must be an agents.Agent, not {type(agent).__name__}.")
        self._agent = agent

    def _check(self, options: Mapping[str, Any]) -> None:
        if refused := [name for name in _KEPT_BY_THE_SERVER if options.get(name)]:
            raise UsageError(
                f"With `{refused[0]}`, the server would keep unverified drafts in your conversation. "
                "Pass a `session` instead."
            )

    async def _ask(self, prompt: str, conversation: AgentConversation) -> tuple[object, Sequence[Any]]:
        options = dict(conversation.options)
        session, earlier = options.pop("session", None), conversation.messages
        if earlier is None:
            earlier = [] if session is None else await session.get_items()
        options["run_config"] = _without_traced_text(options.get("run_config"))
        items: list[Any] = [*earlier, {"role": "user", "content": prompt}]
        # After a handoff, it is the agent that wrote the draft that must revise it.
        answer = await Runner.run(conversation.speaker or self._agent, items, **options)
        if answer.interruptions:
            raise StepFailed("needs_approval", "A tool waits for approval, which a gated agent cannot ask for.")
        conversation.speaker = answer.last_agent
        return answer.final_output, answer.to_input_list(mode="normalized")

    async def _emitted(self, result: Result, conversation: AgentConversation) -> None:
        if (session := conversation.options.get("session")) is not None:
            prompt = result.task
            await session.add_items(
                [{"role": "user", "content": prompt}, {"role": "assistant", "content": result.body}]
            )


def _without_traced_text(config: RunConfig | dict[str, Any] | None) -> RunConfig | dict[str, Any] | None:
    """Unless told otherwise, the SDK sends each draft to OpenAI in its traces, whoever serves the model."""
    if "OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA" in os.environ:
        return config
    if isinstance(config, RunConfig):
        return replace(config, trace_include_sensitive_data=False)
    return {"trace_include_sensitive_data": False, **(config or {})}
