"""The Chat Completions API, of OpenAI and of the many servers that copy it."""

from agentgate.models import wire
from agentgate.models.adapter import Adapter
from agentgate.models.openai_responses import openai_tokens
from agentgate.models.prices import Tokens
from agentgate.models.protocol import Message, Reply, Request
from agentgate.models.vendors import OPENAI
from agentgate.models.wire import Json, Malformed, Stop

_ENDINGS: dict[str | None, Stop] = {
    None: "complete",
    "stop": "complete",
    "tool_calls": "complete",
    "length": "cut_off",
    "content_filter": "refusal",
}
# Compatible servers put a model's thinking in these fields, and may need it back to go on after a tool call.
_THINKING = ("reasoning_content", "reasoning_details", "reasoning")


class OpenAIChatModel(Adapter):
    """A model on a Chat Completions server: `"openai-chat:ID"` with a client, options or a price of your own."""

    _prefix = "openai-chat"
    _vendor = OPENAI
    _endpoint = "chat.completions"
    _output_cap = "max_completion_tokens"

    def _write(self, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        return {
            "messages": [*system, *(entry for message in request.messages for entry in _entries(message))],
            "tools": [{"type": "function", "function": tool.model_dump()} for tool in request.tools] or None,
            "store": False,
        }

    def _read(self, body: Json) -> Reply:
        choices = wire.objects(body.get("choices"), "choices")
        if not choices or body.get("error"):
            raise Malformed("no choice")
        reason, message = choices[0].get("finish_reason"), choices[0].get("message")
        stop, detail = wire.ending(reason, _ENDINGS)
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
        return Reply(text=text, calls=calls, raw={self._prefix: {**thinking, "tool_calls": received}})

    def _tokens(self, body: Json) -> Tokens:
        return openai_tokens(body, "prompt_tokens", "completion_tokens")


def _entries(message: Message) -> list[Json]:
    if message.role == "assistant":
        return [_assistant_entry(message)] if message.text or message.calls else []
    results = [{"role": "tool", "tool_call_id": result.call_id, "content": result.text} for result in message.results]
    return [*results, {"role": "user", "content": message.text}] if message.text else results


def _assistant_entry(message: Message) -> Json:
    received = wire.echo_of(message, OpenAIChatModel._prefix) or {"tool_calls": [{} for _ in message.calls]}
    calls = []
    for call, sent in zip(message.calls, received["tool_calls"], strict=True):
        function = {"name": call.name, "arguments": wire.arguments_text(call, wire.dig(sent, "function", "arguments"))}
        calls.append({**sent, "id": call.id, "type": "function", "function": function})
    return wire.without_nulls({**received, "role": "assistant", "content": message.text, "tool_calls": calls or None})
