"""What the gate sends to a model and what it takes back, whoever the vendor is."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Literal, Protocol

from pydantic import Field

from agentgate.core.records import Record, Usage

Stop = Literal["complete", "paused", "cut_off", "refusal", "malformed"]

MALFORMED_CALL = "malformed_tool_call"
"""The `detail` of an empty reply: the server could not read the model's tool call, so it is asked for again."""
NOT_THE_API = "not the API's form"
"""The `detail` of a reply that no model wrote, such as a proxy's page."""
FULL_CONTEXT = ("model_context_window_exceeded", "model_length", "prompt_truncated")
"""The `detail`s of a reply that was cut off by the context window, where a higher cap is no help."""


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

    Two members are optional. `name` labels progress events, drafts and verdicts. `connect()` returns an async context
    manager that yields the model for one conversation, so that a client is opened and closed on the loop that uses it.
    """

    async def respond(self, request: Request) -> Reply: ...


class _PydanticAIModel(Protocol):
    @property
    def model_id(self) -> str: ...

    async def request(self, messages: Any, model_settings: Any, model_request_parameters: Any) -> Any: ...


ModelLike = str | Model | _PydanticAIModel
"""What a role takes: a name, a `Model`, or a pydantic-ai model."""


def name_of(model: Model | None) -> str | None:
    name = getattr(model, "name", None)
    return name if isinstance(name, str) else None


def connected(model: Model) -> AbstractAsyncContextManager[Model]:
    connect = getattr(model, "connect", None)
    return connect() if connect else nullcontext(model)
