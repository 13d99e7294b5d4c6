"""Anthropic's Messages API."""

from agentgate.models import wire
from agentgate.models.adapter import Adapter
from agentgate.models.prices import Tokens
from agentgate.models.protocol import Message, Reply, Request
from agentgate.models.vendors import ANTHROPIC
from agentgate.models.wire import Json, Malformed, Stop

_ENDINGS: dict[str | None, Stop] = {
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
        return {"system": _text(request.system) or None, "messages": _turns(request.messages), "tools": tools or None}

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
        stop, detail = wire.ending(body.get("stop_reason"), _ENDINGS)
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
        return Tokens(
            input=None if fresh is None else fresh + read + written,
            output=wire.count(usage, "output_tokens"),
            cache_read=read,
            cache_write=written,
            cache_write_1h=wire.count(usage, "cache_creation", "ephemeral_1h_input_tokens") or 0,
            tier={"speed": "fast"} if wire.dig(usage, "speed") == "fast" else {},
        )


def _text(text: str) -> list[Json]:
    """The API rejects a blank text block."""
    return [{"type": "text", "text": text}] if text.strip() else []


def _turns(messages: tuple[Message, ...]) -> list[Json]:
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
    return [*results, *_text(message.text)]


def _assistant_blocks(message: Message) -> list[Json]:
    """The turn as it came, since a changed thinking block is an error, with the ids that its results carry."""
    received = wire.echo_of(message, AnthropicModel._prefix)
    calls = iter(message.calls)
    blocks = []
    for block in received or [*_text(message.text), *({"type": "tool_use"} for _ in message.calls)]:
        if block.get("type") == "tool_use":
            call = next(calls)
            blocks.append({**block, "id": call.id, "name": call.name, "input": wire.arguments_object(call)})
        elif block.get("type") != "text" or block.get("text", "").strip():
            blocks.append(block)
    only_thought = all(block.get("type") in ("thinking", "redacted_thinking") for block in blocks)
    return [] if only_thought else blocks
