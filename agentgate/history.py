"""A chat's earlier messages, in any framework's shape, as plain turns."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agentgate.core.errors import InputError
from agentgate.core.records import Turn

_ROLES = {
    **dict.fromkeys(("user", "human", "user-prompt"), "user"),
    **dict.fromkeys(("assistant", "ai", "AIMessageChunk", "model", "text"), "assistant"),
}
# These hold no words of either side. An app's instructions are for its Drafter, which has its own.
_NO_TURN = ("system", "developer", "tool", "function", "reasoning")
_EXAMPLE = 'Give a list such as [{"role": "user", "content": "..."}], or the messages of your framework.'


def turns_of(history: Iterable[Any] | None) -> tuple[Turn, ...]:
    """Takes OpenAI, Anthropic, pydantic-ai and LangChain messages, as objects or dicts, and `(role, text)` pairs."""
    if isinstance(history, str | bytes | Mapping) or not isinstance(history, Iterable | None):
        raise InputError(f"`history` is a {type(history).__name__}. {_EXAMPLE}")
    turns = (each for number, message in enumerate(history or (), 1) for each in _turns(message, number))
    return tuple(each for each in turns if each.content.strip())


def field(item: object, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _turns(message: object, number: int) -> Iterator[Turn]:
    if isinstance(message, tuple) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    if field(message, "kind") in ("request", "response"):  # pydantic-ai
        for part in field(message, "parts") or ():
            if role := _ROLES.get(field(part, "part_kind")):
                yield Turn(role=role, content=_text(field(part, "content"), number))
        return
    name = field(message, "role") or field(message, "type")
    if not isinstance(name, str):
        raise InputError(f"Message {number} of `history` is a {type(message).__name__} with no role. {_EXAMPLE}")
    if name in _NO_TURN or name.endswith(("_call", "_call_output")):
        return
    if name not in _ROLES:
        raise InputError(f"Message {number} of `history` has the unknown role {name[:40]!r}. {_EXAMPLE}")
    message = field(message, "data") or message  # as LangChain stores it
    if (content := field(message, "content")) is None and not (
        field(message, "tool_calls") or field(message, "refusal")
    ):
        raise InputError(f"Message {number} of `history` has no `content`. {_EXAMPLE}")
    yield Turn(role=_ROLES[name], content=_text(content or "", number))


def _text(content: object, number: int) -> str:
    """Images, tool calls and their results are left out."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list | tuple):
        raise InputError(f"The content of message {number} of `history` is a {type(content).__name__}. {_EXAMPLE}")
    texts = (each if isinstance(each, str) else field(each, "text") for each in content)
    return "\n".join(each for each in texts if isinstance(each, str))
