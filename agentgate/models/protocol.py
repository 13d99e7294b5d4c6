"""What the gate sends to a model and what it takes back, whoever the vendor is."""

from typing import Any, Literal, Protocol

from pydantic import Field

from agentgate.core.records import Record, Usage

Stop = Literal["complete", "paused", "cut_off", "refusal", "malformed"]


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Record):
    name: str
    arguments: dict[str, Any] | str = Field(default_factory=dict)
    """A string where the model's arguments were not a JSON object."""
    id: str = ""
    """The loop fills in a missing one."""


class ToolResult(Record):
    call_id: str
    name: str
    text: str
    is_error: bool = False


class Message(Record):
    """A user's text, a model's turn, or the results of that turn's calls."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    results: tuple[ToolResult, ...] = ()
    raw: Any = None
    """The `Reply.raw` of this turn."""


class Request(Record):
    """All that the model would see."""

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_output_tokens: int = 16_000


class Reply(Record):
    """One turn of a model. Unless `stop` is `complete` or `paused`, nothing in it is used."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Stop = "complete"
    detail: str | None = None
    """The vendor's own word for an unusual ending."""
    usage: Usage | None = None
    """`None` where the server reports none."""
    raw: Any = None
    """What the adapter must echo in the next request, such as thinking blocks, as plain JSON values."""


class Model(Protocol):
    """Anything that answers a request.

    Two members are optional. `name` labels progress events. `connect()` returns an async context manager that yields
    the model to use for one conversation, so that a client can be opened and closed on the loop that uses it.
    """

    async def respond(self, request: Request) -> Reply: ...
