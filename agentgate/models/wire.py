"""What the three APIs' JSON has in common. The SDKs do not validate replies, so nothing here assumes a shape."""

import json
import re
import uuid
from typing import Any

from pydantic_core import from_json

from agentgate.models.protocol import Stop, ToolCall

Json = dict[str, Any]


class Malformed(Exception):
    """A reply lacks the API's shape. The text says which part, and quotes none of it."""


def json_object(text: str | bytes) -> Json | None:
    # Stricter than the json module, which lets through NaN and lone surrogates that could not be sent back.
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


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
        parsed = json_object(arguments)
        arguments = arguments if parsed is None else parsed
    elif not isinstance(arguments, dict):
        arguments = json.dumps(arguments)
    if not isinstance(call_id, str) or not call_id:
        call_id = f"call_{uuid.uuid4().hex[:24]}"
    return ToolCall(name=name, arguments=arguments, id=call_id)


def arguments_object(call: ToolCall) -> Json:
    """Servers reject a history that holds broken arguments. The call's result tells the model what was wrong."""
    return call.arguments if isinstance(call.arguments, dict) else {}


def arguments_text(call: ToolCall, as_received: Any) -> str:
    if isinstance(as_received, str) and json_object(as_received) == call.arguments:
        return as_received
    return json.dumps(arguments_object(call), ensure_ascii=False)
