"""A chat's messages in any framework's shape, and the plain turns in them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agentgate.core.errors import InputError
from agentgate.core.records import Turn

EXAMPLE = (
    'Give a list such as [{"role": "user", "content": "..."}], or OpenAI, Anthropic, pydantic-ai or LangChain messages.'
)
_KINDS = {
    **dict.fromkeys(("user", "human", "user-prompt"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "text"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer", "reasoning", "chat"), "other"),
}
_ABSENT = object()


def field(item: object, name: str, default: object = None) -> Any:
    return item.get(name, default) if isinstance(item, Mapping) else getattr(item, name, default)


def first_field(item: object, *names: str) -> Any:
    return next((value for name in names if (value := field(item, name)) is not None), None)


def messages_of(messages: Iterable[Any], label: str) -> Iterator[tuple[str, Any]]:
    """Each message without its wrapping, after its kind. `label` names them in an error.

    The kind is `user`, `assistant`, `tool` or `other`; `parts` for pydantic-ai's; or the type of a Responses item.
    """
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InputError(f"{label} is a {type(messages).__name__}. {EXAMPLE}")
    for number, given in enumerate(messages, 1):
        is_pair = isinstance(given, tuple | list) and len(given) == 2
        # An openai-agents RunItem, LangChain's two stored forms, and a line of a transcript.
        inner = (field(given, name) for name in ("raw_item", "kwargs", "data", "message"))
        message = next((each for each in inner if first_field(each, "role", "type")), given)
        message = {"role": given[0], "content": given[1]} if is_pair else message
        if (kind := _kind(message)) is None:
            name = first_field(message, "role", "type")
            shape = f"with the role or type {name[:40]!r}" if isinstance(name, str) else "with no role"
            raise InputError(f"Message {number} of {label}, {shape}, has a shape that is not known. {EXAMPLE}")
        yield kind, message


def _kind(message: object) -> str | None:
    if field(message, "kind") in ("request", "response"):
        return "parts"
    names = [each for name in ("role", "type") if isinstance(each := field(message, name), str)]
    for name in names:
        if kind := _KINDS.get(name.removesuffix("MessageChunk").lower()):
            has_body = field(message, "content", _ABSENT) is not _ABSENT or kind == "other"
            return kind if has_body or first_field(message, "tool_calls", "function_call", "refusal") else None
    if not names or field(message, "role"):
        return None
    # The Responses API keeps gaining types of item. One that holds neither words nor a call can be passed over.
    is_call = names[0].endswith(("_call", "_call_output"))
    return names[0] if is_call or first_field(message, "content", "text", "input", "args") is None else None


def turns_of(history: Iterable[Any] | None) -> tuple[Turn, ...]:
    """The words of the user and the assistant. An app's instructions are for its Drafter, which has its own."""
    said = []
    for kind, message in messages_of(() if history is None else history, "`history`"):
        parts = field(message, "parts") or () if kind == "parts" else ()
        said += [(kind, message), *((_KINDS.get(field(part, "part_kind"), ""), part) for part in parts)]
    turns = (Turn(role=role, content=_text(each)) for role, each in said if role in ("user", "assistant"))
    return tuple(each for each in turns if each.content.strip())


def _text(message: object) -> str:
    """Images, tool calls and their results are left out."""
    content = field(message, "content") or ""
    if not isinstance(content, str | list | tuple):
        raise InputError(f"The content of a message of `history` is a {type(content).__name__}. {EXAMPLE}")
    blocks = [content] if isinstance(content, str) else content
    texts = (each if isinstance(each, str) else field(each, "text") for each in blocks)
    return "\n".join(each for each in texts if isinstance(each, str))
