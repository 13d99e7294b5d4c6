"""An agent of the OpenAI Agents SDK behind a gate."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from inspect import isawaitable, signature
from typing import Any

from agentgate import Gate, GateBlocked, StepFailed, UsageError
from agentgate.history import field, turns_of
from agentgate.integrations.extras import needs_extra
from agentgate.integrations.gated import AgentConversation, Gated, cut_off
from agentgate.integrations.streaming import Write

with needs_extra("openai-agents"):
    from agents import (
        Agent,
        AgentOutputSchemaBase,
        ItemHelpers,
        RunConfig,
        RunContextWrapper,
        Runner,
        RunResult,
        RunResultStreaming,
        default_tool_error_function,
    )

    from agentgate.integrations.chat_endings import cut_off_texts

__all__ = ["GatedAgent", "explain_blocked"]

_KEPT_BY_THE_SERVER = ("conversation_id", "previous_response_id", "auto_previous_response_id")


def explain_blocked(context: RunContextWrapper[Any], error: Exception) -> str:
    """A `failure_error_function` that tells the model why a guarded tool was not called. Other errors stay hidden."""
    return str(error) if isinstance(error, GateBlocked) else default_tool_error_function(context, error)


class GatedAgent(Gated):
    """Runs `agent` as the Drafter of `gate`. It gives verified output, never the agent's own items.

    A `session` is read before the first round, and gets the prompt and the answer only once that is emitted.
    With `tool_results`, its tool calls and their results are a source too.
    """

    _HISTORY_OPTIONS = ("session",)

    def __init__(self, agent: Agent[Any], gate: Gate, *, tool_results: bool = False) -> None:
        super().__init__(gate, tool_results)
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
        if earlier is None and session is not None:  # the SDK applies its settings and its input callback
            options["session"] = _ReadOnlySession(session)
        options["run_config"] = _without_traced_text(options.get("run_config"))
        items: list[Any] = [*(earlier or conversation.history), {"role": "user", "content": prompt}]
        # After a handoff, it is the agent that wrote the draft that must revise it.
        agent = conversation.speaker or self._agent
        with cut_off_texts() as texts:
            answer = await (
                _streamed(Runner.run_streamed(agent, items, **options), conversation.write, conversation)
                if conversation.write
                else Runner.run(agent, items, **options)
            )
        _note_calls(answer, conversation)
        if answer.interruptions:
            raise StepFailed("needs_approval", "A tool waits for approval, which a gated agent cannot ask for.")
        if _is_cut_off(answer, texts, options["run_config"]):
            raise cut_off()
        conversation.speaker = answer.last_agent
        return answer.final_output, answer.to_input_list(mode="normalized")

    def _as_own(self, message: Any) -> Any:
        if type(message).__module__.startswith("openai.types.responses"):
            return message.model_dump(exclude_unset=True)
        if not (isinstance(message, Mapping) and _is_item(message)):
            return None
        # An app's own rows have ids and dates, which the SDK refuses.
        is_row = "role" in message and "type" not in message
        return {"role": message["role"], "content": message["content"]} if is_row else message

    async def _kept_history(self, prompt: str, conversation: AgentConversation) -> Sequence[Any]:
        """What the app keeps from its agent's model is kept from the Verifier's too."""
        session, config = conversation.options.get("session"), conversation.options.get("run_config")
        if session is not None:
            with suppress(Exception):  # the agent's own read then fails too, inside the run
                limit = field(field(config, "session_settings"), "limit")
                read = _scoped(session.get_items, conversation)
                items = await (read() if limit is None else read(limit))
                if combine := field(config, "session_input_callback"):
                    question = {"role": "user", "content": prompt}
                    items = combine(deepcopy(items), [question])
                    items = [each for each in (await items if isawaitable(items) else items) if each != question]
                return turns_of(each for each in items if "role" in each)
        return ()

    def _output_type(self, options: Mapping[str, Any]) -> Any:
        kind = self._agent.output_type
        return None if self._agent.handoffs or isinstance(kind, AgentOutputSchemaBase) else kind

    async def _emitted(self, prompt: str, text: str, conversation: AgentConversation) -> None:
        if (session := conversation.options.get("session")) is not None:
            add = _scoped(session.add_items, conversation)
            await add([{"role": "user", "content": prompt}, {"role": "assistant", "content": text}])


def _scoped(method: Callable[..., Any], conversation: AgentConversation) -> Callable[..., Any]:
    """A session may keep its tenants apart by the run's context, which the SDK passes as `wrapper`."""
    if "wrapper" not in signature(method).parameters:
        return method
    context = conversation.options.get("context")
    return partial(method, wrapper=context if isinstance(context, RunContextWrapper) else RunContextWrapper(context))


class _ReadOnlySession:
    """Lets the SDK read a session in its own way, and keeps the drafts out of it."""

    def __init__(self, session: Any) -> None:
        self.session_id, self.session_settings = field(session, "session_id"), field(session, "session_settings")
        self.get_items = session.get_items

    async def add_items(self, items: list[Any], wrapper: object = None) -> None: ...

    async def pop_item(self, wrapper: object = None) -> None: ...

    async def clear_session(self, wrapper: object = None) -> None: ...


def _is_cut_off(run: RunResult | RunResultStreaming, texts: Sequence[str], config: object) -> bool:
    if not run.raw_responses:
        return False
    last = run.raw_responses[-1]
    text = "".join(ItemHelpers.extract_text(each) or "" for each in last.output)
    # All that other models give away is a reply that used up its limit.
    limit = field(field(config, "model_settings"), "max_tokens") or run.last_agent.model_settings.max_tokens
    is_marked = any(field(each, "status") == "incomplete" for each in last.output)
    return text in texts or is_marked or bool(limit and last.usage.output_tokens >= limit)


def _is_item(message: Mapping[str, Any]) -> bool:
    """Whether the Responses API takes it, as against a message of Chat Completions or another vendor."""
    if "role" not in message:
        return message.get("type") == "reasoning" or ("type" in message and "content" not in message)
    content = message.get("content")
    has_own_parts = isinstance(content, list) and all(
        str(field(each, "type")).startswith(("input_", "output_", "refusal")) for each in content
    )
    is_known = message["role"] in ("user", "assistant", "system", "developer") and "tool_calls" not in message
    return is_known and (isinstance(content, str) or has_own_parts)


def _note_calls(run: RunResult | RunResultStreaming, conversation: AgentConversation) -> None:
    if conversation.messages is None and not isinstance(run.input, str):
        for at, item in enumerate(run.input):
            conversation.note(("input", at), item)
    for each in run.new_items:
        conversation.note(id(each.raw_item), each)


async def _streamed(run: RunResultStreaming, write: Write, conversation: AgentConversation) -> RunResultStreaming:
    try:
        async for event in run.stream_events():
            if event.type != "raw_response_event":
                continue
            if event.data.type == "response.output_text.delta":
                write(event.data.delta)
            elif event.data.type in ("response.created", "response.output_item.added"):
                _note_calls(run, conversation)
                write(None)
    except BaseException:
        run.cancel()
        raise
    return run


def _without_traced_text(config: RunConfig | dict[str, Any] | None) -> RunConfig | dict[str, Any] | None:
    """Unless told otherwise, the SDK sends each draft to OpenAI in its traces, whoever serves the model."""
    if "OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA" in os.environ:
        return config
    if isinstance(config, RunConfig):
        return replace(config, trace_include_sensitive_data=False)
    return {"trace_include_sensitive_data": False, **(config or {})}
