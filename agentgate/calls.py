"""The tool calls in an agent's messages, in any framework's shape."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from agentgate.core.errors import InputError
from agentgate.history import EXAMPLE, field, first_field, messages_of

# pydantic-ai and LangChain take a typed answer as a tool call, and answer it so. That call is what the agent said.
OUTPUT_TAKEN = ("Final result processed.", "Returning structured response:")
_RAISED = "An error occurred while running the tool"  # all that openai-agents leaves of an exception
_BASE64 = re.compile(r'(?<=[",])[\w+/=-]{300,}(?=")', re.ASCII)  # as of an image, whichever field holds it
_ABOUT_CALLS = re.compile("tool|function|parts", re.IGNORECASE)
_UNKNOWN_CALL = f"A message has a tool call of a shape that is not known. {EXAMPLE}"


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
    calls: list[RecordedCall] = []
    waiting: dict[str, list[int]] = defaultdict(list)
    for kind, message in messages_of(messages, "ToolHistory's `messages`"):
        events = list(_events(kind, message))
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
                # With no ids, only the tool's name and the order tell.
                places.remove(at := next((at for at in places if calls[at].tool == event.tool), places[0]))
                result = _as_text(event.content)
                calls[at] = calls[at]._replace(result=result, has_failed=event.has_failed or result.startswith(_RAISED))
    for_output = {each.tool for each in calls if (each.result or "").startswith(OUTPUT_TAKEN)}
    return [each for each in calls if each.tool not in for_output]


def advice_on_messages(value: object) -> str:
    """What to add to an error about a wrong source, if it is a message or holds some."""
    items = [each for item in _listed(value) for each in _listed(item)]
    if any(first_field(each, "role", "parts", "type") for each in items):
        return " For an agent's messages, use ToolHistory(messages), in which its own words are no evidence."
    return ""


def is_saved_history(text: str) -> bool:
    """Whether it is the JSON of messages with tool calls."""
    messages = []
    if text[:100].lstrip().startswith(("[", "{")) and ("tool" in text or "_call" in text):
        with suppress(ValueError, RecursionError):
            data = json.loads(text)
            messages = _listed(field(data, "messages") or data)
    has_speaker = any(first_field(each, "role", "parts", "content") for each in messages)
    return has_speaker and any(map(_has_call, messages))


def _has_call(message: object) -> bool:
    with suppress(InputError, TypeError):
        return bool(calls_of([message]))
    return False


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _events(kind: str, message: object) -> Iterator[_Asked | _Answered]:
    content, has_failed = field(message, "content"), field(message, "status") in ("error", "failed")
    if kind == "parts":
        yield from _of_parts(field(message, "parts") or ())
    elif kind == "tool":
        yield _Answered(field(message, "tool_call_id"), content, has_failed, first_field(message, "name", "tool_name"))
    elif kind.endswith("_call_output"):
        yield _Answered(first_field(message, "call_id", "id"), field(message, "output"), has_failed)
    elif kind.endswith("_call"):
        yield from _of_responses_call(message, kind, has_failed)
    elif kind in ("user", "assistant", "other"):
        made = [*(field(message, "tool_calls") or ()), *(field(message, "invalid_tool_calls") or ())]
        asked = [*map(_asked, made or filter(None, [field(message, "function_call")]))]
        # LangChain has a call both ways.
        blocks = _of_blocks(content if isinstance(content, list | tuple) else ())
        events = [*asked, *(each for each in blocks if each.id not in [call.id for call in asked])]
        fields = message.items() if isinstance(message, Mapping) and not events else ()
        if any(each and isinstance(each, list | dict) and _ABOUT_CALLS.search(str(key)) for key, each in fields):
            raise InputError(_UNKNOWN_CALL)  # or it would seem that nothing was done
        yield from events


def _asked(call: object) -> _Asked:
    inner = first_field(call, "function", "custom") or call
    return _Asked(field(call, "id"), field(inner, "name"), first_field(inner, "arguments", "args", "input"))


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
    call_id = first_field(item, "call_id", "id")
    arguments = first_field(item, "arguments", "input", "action", "operation", "queries", "code")
    yield _Asked(call_id, field(item, "name") or kind.removesuffix("_call"), arguments)
    if field(item, "call_id") is None:  # the server ran it, and the outcome is in the same item
        outcome = first_field(item, "error", "output", "outputs", "results")
        if outcome is not None or field(item, "status") in ("completed", "failed"):
            yield _Answered(call_id, outcome, has_failed or bool(field(item, "error")))


def _of_blocks(blocks: Iterable[Any]) -> Iterator[_Asked | _Answered]:
    """Anthropic, and LangChain's standard blocks."""
    for block in blocks:
        kind = str(field(block, "type"))
        if kind.endswith(("tool_use", "tool_call")):
            yield _asked(block)
        elif kind.endswith("tool_result"):
            content = first_field(block, "content", "output")
            is_error = field(block, "status") == "error" or str(field(content, "type")).endswith("_error")
            call_id = first_field(block, "tool_use_id", "tool_call_id")
            yield _Answered(call_id, content, is_error or bool(field(block, "is_error")))
        elif kind.startswith("tool-") or field(block, "toolUse"):
            raise InputError(_UNKNOWN_CALL)


def _as_json(value: object) -> str:
    with suppress(ValueError, RecursionError):
        value = json.loads(value or "{}") if isinstance(value, str | None) else value
    try:
        data = to_jsonable_python(value, fallback=str, bytes_mode="base64")
    except ValueError as error:
        raise InputError(f"A tool call holds a value that cannot be serialised ({error}). Give plain data.") from None
    return _BASE64.sub("[not text]", json.dumps(data, ensure_ascii=False))


def _as_text(content: object) -> str:
    """A list has a line for each item."""
    return "" if content is None else "\n".join(map(_item_as_text, _listed(content) or [[]]))


def _item_as_text(item: object) -> str:
    if isinstance(item, str | bytes):
        return item if isinstance(item, str) else "[not text]"
    written = _as_json(item) if item is not None else "null"
    # A tool's own record may look like a block of text, and its other fields may say that the call failed.
    if field(item, "type") in ("text", "input_text", "output_text") and isinstance(text := field(item, "text"), str):
        others = (value for key, value in json.loads(written).items() if key not in ("type", "text", "id"))
        return text if all(each in (None, []) for each in others) else written
    return written
