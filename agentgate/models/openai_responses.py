"""OpenAI's Responses API."""

from agentgate.models import wire
from agentgate.models.adapter import Adapter
from agentgate.models.prices import Tokens
from agentgate.models.protocol import Message, Reply, Request
from agentgate.models.vendors import OPENAI
from agentgate.models.wire import Json, Stop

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
        return {
            "instructions": request.system or None,
            "input": [item for message in request.messages for item in _items(message)],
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
        return openai_tokens(body, "input_tokens", "output_tokens")


def openai_tokens(body: Json, input_field: str, output_field: str) -> Tokens:
    usage = body.get("usage")
    tier = wire.word(body.get("service_tier"))
    return Tokens(
        input=wire.count(usage, input_field),
        output=wire.count(usage, output_field),
        cache_read=wire.count(usage, f"{input_field}_details", "cached_tokens") or 0,
        cache_write=wire.count(usage, f"{input_field}_details", "cache_write_tokens") or 0,
        tier={"service_tier": tier} if tier else {},
    )


def _items(message: Message) -> list[Json]:
    if message.role == "assistant":
        return _assistant_items(message)
    results = [{"type": "function_call_output", "call_id": r.call_id, "output": r.text} for r in message.results]
    return [*results, {"role": "user", "content": message.text}] if message.text else results


def _assistant_items(message: Message) -> list[Json]:
    """Nothing is stored, so every item goes back, reasoning included, with the ids that its results carry."""
    if not message.text and not message.calls:
        return []  # a reasoning item is only valid before the item that it led to
    said = [{"role": "assistant", "content": message.text}] if message.text else []
    received = wire.echo_of(message, OpenAIModel._prefix)
    calls = iter(message.calls)
    items = []
    for item in received or [*said, *({"type": "function_call"} for _ in message.calls)]:
        if item.get("type") == "function_call":
            call = next(calls)
            arguments = wire.arguments_text(call, item.get("arguments"))
            item = {**item, "call_id": call.id, "name": call.name, "arguments": arguments}
        items.append(item)
    return items
