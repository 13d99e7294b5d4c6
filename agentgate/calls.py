"""The tool calls in an agent's messages, in any framework's shape."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from agentgate.core.errors import InputError
from agentgate.history import field

_EXAMPLE = "Give a list of OpenAI, Anthropic, pydantic-ai or LangChain messages."
_MEDIA = (
    "image",
    "image_url",
    "input_image",
    "input_file",
    "file",
    "audio",
    "document",
    "computer_screenshot",
    "binary",
)
# pydantic-ai and LangChain take a typed answer as a tool call, and answer it so. That call is what the agent said.
OUTPUT_TAKEN = ("Final result processed.", "Returning structured response:")
_RAISED = "An error occurred while running the tool"  # all that openai-agents leaves of an exception


class RecordedCall(NamedTuple):
    tool: str
    arguments: str
    result: str | None = None
    has_failed: bool = False
    """Only as the messages mark it. OpenAI's have no such mark, and any tool may return an error as its text."""


class _Asked(NamedTuple):
    id: object
    tool: object
    arguments: object


class _Answered(NamedTuple):
    id: object
    content: object
    has_failed: bool = False
    tool: object = None


def calls_of(messages: Iterable[Any]) -> list[RecordedCall]:
    """In the order in which they were made."""
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InputError(f"ToolHistory was given a {type(messages).__name__}. {_EXAMPLE}")
    calls: list[RecordedCall] = []
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for number, message in enumerate(messages, 1):
        events = list(_events(message, number))
        # Some servers use an id again in each turn, so a result belongs to the latest turn with that id.
        for each in (each for each in events if isinstance(each, _Asked)):
            waiting.pop(str(each.id), None)
        for event in events:
            places = waiting[str(event.id)]
            if isinstance(event, _Asked) or not places:
                arguments = _as_json(event.arguments) if isinstance(event, _Asked) else "arguments that are not known"
                places.append(len(calls))
                calls.append(RecordedCall(str(event.tool or "an unknown tool"), arguments))
            if isinstance(event, _Answered):
                at = places.popleft()
                result = _as_text(event.content)
                calls[at] = calls[at]._replace(result=result, has_failed=event.has_failed or result.startswith(_RAISED))
    for_output = {each.tool for each in calls if (each.result or "").startswith(OUTPUT_TAKEN)}
    return [each for each in calls if each.tool not in for_output]


def advice_on_messages(value: object) -> str:
    """What to add to an error about a wrong source, if it is a message or holds some."""
    items = [each for item in _listed(value) for each in _listed(item)]
    if any(field(each, "role") or field(each, "parts") or field(each, "type") for each in items):
        return " For an agent's messages, use ToolHistory(messages), in which its own words are no evidence."
    return ""


def is_saved_history(text: str) -> bool:
    """Whether it is the JSON of messages with tool calls."""
    if text[:100].lstrip().startswith(("[", "{")) and ("tool" in text or "_call" in text):
        with suppress(ValueError, InputError, RecursionError, TypeError):
            data = json.loads(text)
            messages = field(data, "messages") or data
            has_speaker = any(
                field(each, "role") or field(each, "parts") or field(each, "content") for each in messages
            )
            return has_speaker and bool(calls_of(messages))
    return False


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _events(message: object, number: int) -> Iterator[_Asked | _Answered]:
    if isinstance(message, tuple) and len(message) == 2:
        return
    if field(message, "kind") in ("request", "response"):
        yield from _of_parts(field(message, "parts") or ())
        return
    # An openai-agents RunItem, and LangChain's two stored forms.
    wrapped = (field(message, name) for name in ("raw_item", "kwargs", "data"))
    message = next((each for each in wrapped if field(each, "type") or field(each, "role")), message)
    name = field(message, "role") or field(message, "type")
    if not isinstance(name, str) or field(message, "parts"):
        raise InputError(f"Message {number} is a {type(message).__name__} of a shape that is not known. {_EXAMPLE}")
    content, has_failed = field(message, "content"), field(message, "status") in ("error", "failed")
    if name in ("tool", "function", "ToolMessageChunk"):
        yield _Answered(field(message, "tool_call_id"), content, has_failed, field(message, "name"))
    elif name.endswith("_call_output"):
        yield _Answered(field(message, "call_id") or field(message, "id"), field(message, "output"), has_failed)
    elif name.endswith("_call"):
        yield from _of_responses_call(message, name, has_failed)
    else:
        asked = [*map(_asked, field(message, "tool_calls") or filter(None, [field(message, "function_call")]))]
        # LangChain has a call both ways.
        blocks = _of_blocks(content if isinstance(content, list | tuple) else (), number)
        yield from [*asked, *(each for each in blocks if each.id not in [call.id for call in asked])]


def _first(item: object, *names: str) -> Any:
    return next((value for name in names if (value := field(item, name)) is not None), None)


def _asked(call: object) -> _Asked:
    inner = _first(call, "function", "custom") or call
    return _Asked(field(call, "id"), field(inner, "name"), _first(inner, "arguments", "args", "input"))


def _of_parts(parts: Iterable[Any]) -> Iterator[_Asked | _Answered]:
    """pydantic-ai."""
    for part in parts:
        kind, tool, call_id = str(field(part, "part_kind")), field(part, "tool_name"), field(part, "tool_call_id")
        outcome = "retried" if kind == "retry-prompt" else field(part, "outcome") or "success"
        if kind.endswith("tool-call"):
            yield _Asked(call_id, tool, field(part, "args"))
        elif tool and kind.endswith(("tool-return", "retry-prompt")) and outcome != "interrupted":
            yield _Answered(call_id, field(part, "content"), outcome != "success", tool)


def _of_responses_call(item: object, kind: str, has_failed: bool) -> Iterator[_Asked | _Answered]:
    call_id = _first(item, "call_id", "id")
    arguments = _first(item, "arguments", "input", "action", "operation", "queries", "code")
    yield _Asked(call_id, field(item, "name") or kind.removesuffix("_call"), arguments)
    if field(item, "call_id") is None:  # the server ran it, and the outcome is in the same item
        outcome = _first(item, "error", "output", "outputs", "results")
        if outcome is not None or field(item, "status") in ("completed", "failed"):
            yield _Answered(call_id, outcome, has_failed or bool(field(item, "error")))


def _of_blocks(blocks: Iterable[Any], number: int) -> Iterator[_Asked | _Answered]:
    """Anthropic, and LangChain's standard blocks."""
    for block in blocks:
        kind = str(field(block, "type"))
        if kind.endswith(("tool_use", "tool_call")):
            yield _asked(block)
        elif kind.endswith("tool_result"):
            content = _first(block, "content", "output")
            is_error = field(block, "status") == "error" or str(field(content, "type")).endswith("_error")
            yield _Answered(
                _first(block, "tool_use_id", "tool_call_id"), content, bool(field(block, "is_error")) or is_error
            )
        elif kind.startswith("tool-") or field(block, "toolUse"):  # or it would seem that nothing was done
            raise InputError(f"Message {number} has a tool call of a shape that is not known. {_EXAMPLE}")


def _as_json(value: object) -> str:
    with suppress(ValueError, RecursionError):
        value = json.loads(value or "{}") if isinstance(value, str | None) else value
    try:
        return json.dumps(to_jsonable_python(value, fallback=str, bytes_mode="base64"), ensure_ascii=False)
    except ValueError as error:
        raise InputError(f"A tool call holds a value that cannot be serialised ({error}). Give plain data.") from None


def _as_text(content: object) -> str:
    if isinstance(content, str | None):
        return content or ""
    if isinstance(content, list | tuple) and content:
        return "\n".join(map(_as_text, content))
    kind = field(content, "type") or field(content, "kind")
    if kind in ("text", "input_text", "output_text") and isinstance(text := field(content, "text"), str):
        return text
    is_media = kind in _MEDIA and _first(content, "data", "source", "image_url", "file_data", "base64") is not None
    return "[not text]" if is_media or isinstance(content, bytes) else _as_json(content)
