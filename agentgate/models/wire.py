"""What the three APIs' JSON has in common. The SDKs do not validate replies, so nothing here assumes a shape."""

import json
import re
import uuid
from collections.abc import Iterable
from typing import Any

from pydantic_core import from_json

from agentgate.models.protocol import Message, Request, Stop, ToolCall

Json = dict[str, Any]

_MAX_INLINED = 200
_SMALLEST_CONTEXT = 2000


class Malformed(Exception):
    """A reply lacks the API's shape. The text says which part, and quotes none of it."""


def json_value(text: str | bytes) -> Any:
    # Stricter than the json module, which lets through NaN and lone surrogates that could not be sent back.
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return None


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def count(value: Any, *keys: str) -> int | None:
    number = dig(value, *keys)
    return number if type(number) is int and number >= 0 else None


def word(value: Any) -> str | None:
    """A server's code word, if it is one. Its free text may repeat a draft or a key, so no message carries that."""
    return value if isinstance(value, str) and re.fullmatch(r"[a-z][a-z_]{0,47}", value) else None


def objects(value: Any, part: str) -> list[Json]:
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise Malformed(f"no list of {part}")
    return [without_nulls(each) for each in value]


def without_nulls(value: Json) -> Json:
    return {key: each for key, each in value.items() if each is not None}


def joined_text(parts: list[Json], kind: str) -> str:
    texts = [part.get("text", "") for part in parts if part.get("type") == kind]
    if not all(isinstance(text, str) for text in texts):
        raise Malformed("text that is not a string")
    return "".join(texts)


def ending(reason: Any, known: dict[str | None, Stop]) -> tuple[Stop, str | None]:
    """How a turn ended, and the word for it if it is unusual. An ending that is not known is not a good one."""
    stop = known.get(reason or None, "malformed") if isinstance(reason, str | None) else "malformed"
    return stop, None if stop == "complete" else word(reason)


def read_call(name: Any, arguments: Any, call_id: Any) -> ToolCall:
    if not isinstance(name, str) or not name:
        raise Malformed("a tool call with no name")
    if arguments is None or arguments == "":
        arguments = {}
    elif isinstance(arguments, str):
        arguments = parsed if isinstance(parsed := json_value(arguments), dict) else arguments
    elif not isinstance(arguments, dict):
        arguments = json.dumps(arguments)
    if not isinstance(call_id, str) or not call_id:
        call_id = uuid.uuid4().hex[:9]  # Mistral's templates take nine letters or digits, and no other id
    return ToolCall(name=name, arguments=arguments, id=call_id)


def arguments_object(call: ToolCall) -> Json:
    """Servers reject a history that holds broken arguments. The call's result tells the model what was wrong."""
    return call.arguments if isinstance(call.arguments, dict) else {}


def arguments_text(call: ToolCall, as_received: Any) -> str:
    if isinstance(as_received, str) and json_value(as_received) == arguments_object(call):
        return as_received
    return json.dumps(arguments_object(call), ensure_ascii=False)


def alternating(messages: Iterable[Message]) -> list[Message]:
    """Many chat templates refuse two user turns in a row, a user's turn after a tool's, and an empty turn."""
    turns: list[Message] = []
    for message in messages:
        before = turns[-1].role if turns else None
        if message.role == before == "user":
            turns[-1] = turns[-1].but(text="\n\n".join(filter(None, [turns[-1].text, message.text])))
        elif message.text or message.calls or message.results:
            turns += [Message(role="assistant", text="(no reply)")] * ((before, message.role) == ("tool", "user"))
            turns.append(message)
    return turns


def inlined(schema: Json) -> Json:
    """Without `$ref`, which some routes to Gemini refuse. One that is recursive, or would swell, stays as it is."""
    definitions = {f"#/$defs/{name}": each for name, each in schema.get("$defs", {}).items()}
    room = iter(range(_MAX_INLINED))

    def expanded(node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [expanded(each, within) for each in node]
        if not isinstance(node, dict):
            return node
        if not isinstance(target := node.get("$ref"), str):
            return {key: expanded(each, within) for key, each in node.items()}
        if target in within or not isinstance(definitions.get(target), dict) or next(room, None) is None:
            raise LookupError
        beside = expanded({key: each for key, each in node.items() if key != "$ref"}, within)
        return expanded(definitions[target], (*within, target)) | beside

    try:
        whole: Json = expanded({key: each for key, each in schema.items() if key != "$defs"}, ())
    except LookupError:
        return schema
    return whole


def was_truncated(request: Request, tokens_read: int) -> bool:
    """Ollama cuts a prompt to its context and answers as usual. A word takes a token or more, so the count shows it."""
    if tokens_read < _SMALLEST_CONTEXT:
        return False
    texts = [request.system, *(turn.text for turn in request.messages)]
    texts += [result.text for turn in request.messages for result in turn.results]
    return sum(len(text.split()) for text in texts) > 1.1 * tokens_read
