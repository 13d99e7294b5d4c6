"""Translates requests and replies for three APIs: Anthropic's Messages, OpenAI's Responses, and Chat Completions.

A vendor wants its own turns back as it sent them, thinking included. So each reply keeps them in `raw`, under the
adapter's prefix. A turn that another model wrote has nothing there, and is rebuilt from its text and calls.
"""

import re
from typing import cast

from agentgate.core.errors import UsageError
from agentgate.models import wire
from agentgate.models.adapter import Adapter
from agentgate.models.connection import ANTHROPIC, OPENAI, Connection
from agentgate.models.failures import CallFailed
from agentgate.models.prices import Tokens
from agentgate.models.protocol import MALFORMED_CALL, Message, Model, ModelLike, Reply, Request, Stop
from agentgate.models.pydantic_ai import SPELLINGS, PydanticAIModel, is_pydantic_ai_model
from agentgate.models.wire import Json, Malformed

_STOP_REASONS: dict[str | None, Stop] = {
    None: "complete",
    "end_turn": "complete",
    "tool_use": "complete",
    "pause_turn": "paused",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "stop_sequence": "cut_off",  # agentgate sets none, so the model had not finished
    "refusal": "refusal",
}


class AnthropicModel(Adapter):
    """A model on Anthropic's Messages API: `"anthropic:ID"` with a client, options or a price of your own."""

    _prefix = "anthropic"
    _vendor = ANTHROPIC
    _endpoint = "messages"
    _output_cap = "max_tokens"

    def _write(self, request: Request) -> Json:
        tools = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in request.tools]
        return {
            "system": _text_blocks(request.system) or None,
            "messages": _anthropic_turns(request.messages),
            "tools": tools or None,
        }

    def _arguments(self, request: Request) -> Json:
        arguments = super()._arguments(request)
        arguments.pop("cache_control", None)
        if marker := self._options.get("cache_control", {"type": "ephemeral"}):
            # Three prefixes recur: the prompt in every run, the draft in every batch, all so far in the next turn.
            sent = [block for turn in arguments["messages"] if turn["role"] == "user" for block in turn["content"]]
            for block in [*arguments.get("system", ()), *sent[:1], *sent[-1:]]:
                block["cache_control"] = marker
        return arguments

    def _read(self, body: Json) -> Reply:
        stop, detail = wire.ending(body.get("stop_reason"), _STOP_REASONS)
        if stop not in ("complete", "paused"):
            return Reply(stop=stop, detail=wire.word(wire.dig(body, "stop_details", "category")) or detail)
        blocks = wire.objects(body.get("content"), "content blocks")
        calls = tuple(
            wire.read_call(block.get("name"), block.get("input"), block.get("id"))
            for block in blocks
            if block.get("type") == "tool_use"
        )
        if body.get("stop_reason") == "tool_use" and not calls:
            raise Malformed("tool_use with no tool call")
        text = wire.joined_text(blocks, "text")
        return Reply(text=text, calls=calls, stop=stop, detail=detail, raw={self._prefix: blocks})

    def _tokens(self, body: Json) -> Tokens:
        usage = body.get("usage")
        fresh = wire.count(usage, "input_tokens")
        read = wire.count(usage, "cache_read_input_tokens") or 0
        written = wire.count(usage, "cache_creation_input_tokens") or 0
        for_an_hour = wire.count(usage, "cache_creation", "ephemeral_1h_input_tokens")
        if for_an_hour is None:  # a proxy may leave the breakdown out
            for_an_hour = written if wire.dig(self._options, "cache_control", "ttl") == "1h" else 0
        return Tokens(
            input=None if fresh is None else fresh + read + written,
            output=wire.count(usage, "output_tokens"),
            cache_read=read,
            cache_write=written,
            cache_write_1h=for_an_hour,
            tier={name: value for name in ("speed", "inference_geo") if (value := wire.word(wire.dig(usage, name)))},
        )


def _text_blocks(text: str) -> list[Json]:
    """The API rejects a blank text block."""
    return [{"type": "text", "text": text}] if text.strip() else []


def _anthropic_turns(messages: tuple[Message, ...]) -> list[Json]:
    turns: list[Json] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        blocks = _assistant_blocks(message) if role == "assistant" else _user_blocks(message)
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return turns


def _user_blocks(message: Message) -> list[Json]:
    results = [
        {"type": "tool_result", "tool_use_id": result.call_id, "content": result.text, "is_error": result.is_error}
        for result in message.results
    ]
    return [*results, *_text_blocks(message.text)]


def _assistant_blocks(message: Message) -> list[Json]:
    """The turn as it came, since a changed thinking block is an error, with the ids that its results carry."""
    received = wire.dig(message.raw, "anthropic")
    calls = iter(message.calls)
    blocks = []
    for block in received or [*_text_blocks(message.text), *({"type": "tool_use"} for _ in message.calls)]:
        if block.get("type") == "tool_use":
            call = next(calls)
            blocks.append({**block, "id": call.id, "name": call.name, "input": wire.arguments_object(call)})
        elif block.get("type") != "text" or block.get("text", "").strip():
            blocks.append(block)
    only_thought = all(block.get("type") in ("thinking", "redacted_thinking") for block in blocks)
    return [] if only_thought else blocks


_STATUSES: dict[str | None, Stop] = {None: "complete", "completed": "complete", "incomplete": "cut_off"}
_REFUSALS = ("content_filter", "invalid_prompt", "bio_policy", "misalignment_policy_violation")


class OpenAIModel(Adapter):
    """A model on OpenAI's Responses API: `"openai:ID"` with a client, options or a price of your own."""

    _prefix = "openai"
    _vendor = OPENAI
    _endpoint = "responses"
    _output_cap = "max_output_tokens"

    def _write(self, request: Request) -> Json:
        # Strict mode cannot express an optional field or an open dict. The tool layer validates instead.
        tools = [{"type": "function", **tool.model_dump(), "strict": False} for tool in request.tools]
        # The newest models put `instructions` after the input, where it is never cached.
        system = [{"role": "system", "content": request.system}] if request.system else []
        return {
            "input": [*system, *(item for message in request.messages for item in _input_items(message))],
            "tools": tools or None,
            "store": False,
        }

    def _read(self, body: Json) -> Reply:
        stop, detail = wire.ending(body.get("status"), _STATUSES)
        reason = wire.word(wire.dig(body, "incomplete_details", "reason") or wire.dig(body, "error", "code"))
        if reason in _REFUSALS:
            return Reply(stop="refusal", detail=reason)
        if stop != "complete":
            return Reply(stop=stop, detail=reason or detail)
        if reason or body.get("error"):
            return Reply(stop="malformed" if body.get("error") else "cut_off", detail=reason)
        items = wire.objects(body.get("output"), "output items")
        messages = [item for item in items if item.get("type") == "message"]
        parts = [part for message in messages for part in wire.objects(message.get("content", []), "content parts")]
        if any(part.get("type") == "refusal" for part in parts):
            return Reply(stop="refusal", detail="refusal")
        if any(item.get("status") == "incomplete" for item in items):
            return Reply(stop="cut_off", detail="incomplete")
        calls = tuple(
            wire.read_call(item.get("name"), item.get("arguments"), item.get("call_id"))
            for item in items
            if item.get("type") == "function_call"
        )
        return Reply(text=wire.joined_text(parts, "output_text"), calls=calls, raw={self._prefix: items})

    def _tokens(self, body: Json) -> Tokens:
        return _openai_tokens(body, "input_tokens", "output_tokens")


def _openai_tokens(body: Json, input_field: str, output_field: str) -> Tokens:
    usage = body.get("usage")
    tier = wire.word(body.get("service_tier"))
    read, written = wire.count(usage, input_field), wire.count(usage, output_field)
    if read is not None and (total := wire.count(usage, "total_tokens")) and total > read:
        written = max(written or 0, total - read)  # Gemini counts thinking only there
    return Tokens(
        input=read,
        output=written,
        cache_read=wire.count(usage, f"{input_field}_details", "cached_tokens") or 0,
        cache_write=wire.count(usage, f"{input_field}_details", "cache_write_tokens") or 0,
        tier={"service_tier": tier} if tier else {},
    )


def _input_items(message: Message) -> list[Json]:
    if message.role == "assistant":
        return _assistant_items(message)
    results = [{"type": "function_call_output", "call_id": r.call_id, "output": r.text} for r in message.results]
    return [*results, {"role": "user", "content": message.text}] if message.text else results


def _assistant_items(message: Message) -> list[Json]:
    """Nothing is stored, so every item goes back, reasoning included, with the ids that its results carry."""
    if not message.text and not message.calls:
        return []  # a reasoning item is only valid before the item that it led to
    said = [{"role": "assistant", "content": message.text}] if message.text else []
    received = wire.dig(message.raw, "openai")
    calls = iter(message.calls)
    items = []
    for item in received or [*said, *({"type": "function_call"} for _ in message.calls)]:
        if item.get("type") == "function_call":
            call = next(calls)
            arguments = wire.arguments_text(call, item.get("arguments"))
            item = {**item, "call_id": call.id, "name": call.name, "arguments": arguments}
        items.append(item)
    return items


_FINISH_REASONS: dict[str | None, Stop] = {
    None: "complete",
    "stop": "complete",
    "tool_calls": "complete",
    "length": "cut_off",
    "model_length": "cut_off",
    "content_filter": "refusal",
}
# Compatible servers put a model's thinking in these fields, and may need it back to go on after a tool call.
_THINKING = ("reasoning_content", "reasoning_details", "reasoning")
_WANTS_NEW_CAP_NAME = re.compile(r"max_completion_tokens|unsupported.*max_tokens|max_tokens.* not supported")
_OPENAI_HOST = re.compile(r"(^|\.)(openai\.com|(openai|cognitiveservices|services\.ai)\.azure\.com)$")


class OpenAIChatModel(Adapter):
    """A model on a Chat Completions server: `"openai-chat:ID"` with a client, options or a price of your own."""

    _prefix = "openai-chat"
    _vendor = OPENAI
    _endpoint = "chat.completions"
    _output_cap = "max_tokens"
    _needs_new_cap_name = False

    def _write(self, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        turns = [entry for message in wire.alternating(request.messages) for entry in _chat_messages(message)]
        if any("reasoning_content" in turn for turn in turns):  # DeepSeek then wants it with every call, even empty
            turns = [{"reasoning_content": "", **turn} if "tool_calls" in turn else turn for turn in turns]
        functions = [tool.model_dump() | {"parameters": wire.inlined(tool.parameters)} for tool in request.tools]
        return {
            "messages": [*system, *turns],
            "tools": [{"type": "function", "function": function} for function in functions] or None,
            **({"max_tokens": None} if self._options.get("max_completion_tokens") else {}),
        }

    async def _send(self, connection: Connection, arguments: Json) -> Json | None:
        """Most servers read only `max_tokens`, and some reject `store`. OpenAI's reasoning models reject the first."""
        is_openai = bool(_OPENAI_HOST.search(connection.client.base_url.host))
        if is_openai and "store" not in self._options:
            arguments = {**arguments, "store": False}
        if {"max_tokens", "max_completion_tokens"} & self._options.keys():
            return await super()._send(connection, arguments)
        if not (is_openai or self._needs_new_cap_name):
            try:
                return await super()._send(connection, arguments)
            except CallFailed as failure:
                if failure.code != "request_rejected" or not _WANTS_NEW_CAP_NAME.search(failure.said):
                    raise
        renamed = {"max_completion_tokens" if name == "max_tokens" else name: each for name, each in arguments.items()}
        body = await super()._send(connection, renamed)
        self._needs_new_cap_name = True
        return body

    def _read(self, body: Json) -> Reply:
        choices = wire.objects(body.get("choices"), "choices")
        if not choices or body.get("error"):
            raise Malformed("no choice")
        reason, message = choices[0].get("finish_reason"), choices[0].get("message")
        if "malformed_function_call" in str(reason).lower():
            return Reply(detail=MALFORMED_CALL)
        stop, detail = wire.ending(reason, _FINISH_REASONS)
        if stop != "complete":
            return Reply(stop=stop, detail=detail)
        if not isinstance(message, dict):
            raise Malformed("no message")
        if message.get("refusal"):
            return Reply(stop="refusal", detail="refusal")
        received = wire.objects(message.get("tool_calls") or [], "tool calls")
        if reason == "tool_calls" and not received:
            raise Malformed("tool_calls with no tool call")
        calls = tuple(
            wire.read_call(wire.dig(call, "function", "name"), wire.dig(call, "function", "arguments"), call.get("id"))
            for call in received
        )
        content = message.get("content") or ""
        text = content if isinstance(content, str) else wire.joined_text(wire.objects(content, "content parts"), "text")
        thinking = {field: message[field] for field in _THINKING if message.get(field)}
        thinking |= {"reasoning_content": ""} if message.get("reasoning_content") == "" else {}
        return Reply(text=text, calls=calls, raw={self._prefix: {**thinking, "tool_calls": received}})

    def _tokens(self, body: Json) -> Tokens:
        return _openai_tokens(body, "prompt_tokens", "completion_tokens")


def _chat_messages(message: Message) -> list[Json]:
    if message.role == "assistant":
        return [_assistant_chat_message(message)]
    results = [{"role": "tool", "tool_call_id": result.call_id, "content": result.text} for result in message.results]
    return [*results, {"role": "user", "content": message.text}] if message.text else results


def _assistant_chat_message(message: Message) -> Json:
    received = wire.dig(message.raw, "openai-chat") or {"tool_calls": [{} for _ in message.calls]}
    calls = []
    for call, sent in zip(message.calls, received["tool_calls"], strict=True):
        function = {"name": call.name, "arguments": wire.arguments_text(call, wire.dig(sent, "function", "arguments"))}
        calls.append({**sent, "id": call.id, "type": "function", "function": function})
    return wire.without_nulls({**received, "role": "assistant", "content": message.text, "tool_calls": calls or None})


_ADAPTERS: dict[str, type[Adapter]] = {
    "anthropic": AnthropicModel,
    "openai": OpenAIModel,
    "openai-chat": OpenAIChatModel,
}


def resolve_model(model: ModelLike) -> Model:
    """The model that a name such as "anthropic:ID" stands for, or `model` itself if it is one."""
    if isinstance(model, str):
        prefix, _, model_id = model.partition(":")
        adapter = _ADAPTERS.get(prefix.strip().lower())
        return adapter(model_id) if adapter and ":" in model else PydanticAIModel(model)
    if is_pydantic_ai_model(model):
        return PydanticAIModel(model)
    if isinstance(model, type):
        raise UsageError(f"{model.__name__} is a class. Give an instance of it as the model.")
    if not callable(getattr(model, "respond", None)):
        raise UsageError(
            f"An object of type {type(model).__name__} is not a model. Give {SPELLINGS} or model; an adapter from "
            "agentgate.models around your own client; or an object with `async respond(request)`."
        )
    return cast(Model, model)
