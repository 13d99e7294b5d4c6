"""The base of the vendors' models: their settings, the lifetime of a client, and what a reply cost."""

import asyncio
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, ClassVar

from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.records import Usage
from agentgate.models.connection import Connection, Retries, Vendor, is_async
from agentgate.models.failures import CallFailed
from agentgate.models.prices import Price, Tokens, usage_of
from agentgate.models.protocol import MALFORMED_CALL, NOT_THE_API, Model, Reply, Request
from agentgate.models.wire import Json, Malformed, dig, was_truncated, without_nulls, word

# These would replace what an agent is shown, share a conversation between agents, or change the reply's form.
_RESERVED = frozenset(
    {"model", "system", "instructions", "messages", "input", "tools", "stream", "background", "n"}
    | {"conversation", "previous_response_id"}
)


class VendorModel(ABC):
    """What our own adapters share with the one for pydantic-ai."""

    def __init__(
        self,
        name: str,
        options: Mapping[str, Any] | None,
        price: Price | None,
        max_attempts: int,
        max_wait: float | None,
    ) -> None:
        if not isinstance(price, Price | None):
            raise UsageError("price must be an agentgate.models.Price, such as Price(input=3, output=15).")
        self.name, self._options, self._price = name, dict(options or {}), price
        self._retries = Retries(max_attempts, max_wait)

    async def respond(self, request: Request) -> Reply:
        async with self.connect() as live:
            return await live.respond(request)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Model]:
        """The model for one conversation. A client made here is closed here, on the loop that used it."""
        async with AsyncExitStack() as opened:
            yield await self._live(opened)

    @abstractmethod
    async def _live(self, opened: AsyncExitStack) -> Model: ...


class Adapter(VendorModel):
    """A model behind a vendor's SDK. It holds no connection, so one object serves any number of runs.

    Args:
        model: The vendor's ID of the model.
        client: Your own SDK client, sync or async. It is neither changed nor closed. By default a client is made
            from the SDK's environment variables for each conversation.
        options: More arguments for the SDK's `create`, such as `thinking`. `None` leaves a field out.
        price: What tokens cost, where the price list does not know the model or you pay another rate.
        max_attempts: Tries of one call through rate limits and outages.
        max_wait: The most seconds between two tries. By default a server gets the wait that it asks for, if the run
            has that long.
    """

    _prefix: ClassVar[str]
    _vendor: ClassVar[Vendor]
    _endpoint: ClassVar[str]
    _output_cap: ClassVar[str]

    def __init__(
        self,
        model: str,
        *,
        client: Any = None,
        options: Mapping[str, Any] | None = None,
        price: Price | None = None,
        max_attempts: int = 4,
        max_wait: float | None = None,
    ) -> None:
        if not isinstance(model, str) or not model.strip().removeprefix(f"{self._prefix}:"):
            raise UsageError(f'The model has no ID. Write "{self._prefix}:ID" or {type(self).__name__}("ID").')
        self._id = model.strip().removeprefix(f"{self._prefix}:")
        classes = " ".join(each.__name__ for each in type(client).__mro__)
        cloud = next((each.lower() for each in ("Bedrock", "Vertex", "Azure") if each in classes), None)
        super().__init__(f"{cloud or self._prefix}:{self._id}", options, price, max_attempts, max_wait)
        if reserved := _RESERVED & {*self._options, *(self._options.get("extra_body") or ())}:
            raise UsageError(f"{self.name} cannot take the option {min(reserved)!r}: agentgate decides it. Remove it.")
        if client is None:
            if importlib.util.find_spec(self._vendor.package) is None:
                raise UsageError(f"{self.name} needs the {self._vendor.package} package. {self._vendor.install}")
        elif not any(base.__module__.startswith(f"{self._vendor.package}.") for base in client.__class__.__mro__):
            raise UsageError(
                f"{type(self).__name__} needs a client of the {self._vendor.package} package, "
                f"not {type(client).__name__}."
            )
        self._client = client

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._id!r})"

    async def _live(self, opened: AsyncExitStack) -> Model:
        try:
            sdk = await asyncio.to_thread(importlib.import_module, self._vendor.package)  # it takes seconds
            client = await self._open(sdk, opened)
        except StepFailed:
            raise
        except ImportError as error:
            problem = f"{self.name} cannot load its SDK, which may be too old. {self._vendor.install}"
            raise StepFailed("missing_extra", problem) from error
        except Exception as error:
            problem = f"{self.name} could not set up a client ({type(error).__name__})."
            advice = f"Check {self._vendor.url_variable} and the credential, proxy and certificate settings."
            raise StepFailed("client_error", f"{problem} {advice}") from None
        connection = Connection(self.name, self._vendor, sdk, client, self._endpoint, self._client is None)
        respond = partial(self._retries.call, partial(self._attempt, connection))
        return SimpleNamespace(name=self.name, client=client, respond=respond)

    async def _attempt(self, connection: Connection, request: Request) -> Reply:
        arguments = self._arguments(request)
        try:
            body = await self._send(connection, arguments)
        except CallFailed as failure:
            if "tool_use_failed" not in failure.said:
                raise
            return Reply(detail=MALFORMED_CALL, usage=Usage())
        if body is None:
            return Reply(stop="malformed", detail=NOT_THE_API)
        # The reply names the model behind an alias or a deployment.
        model_ids = [each for each in (body.get("model"), self._id) if each and isinstance(each, str)]
        url = str(connection.client.base_url)
        usage = usage_of(self._tokens(body), self._price, model_ids, url, self._vendor.package)
        try:
            reply = self._read(body)
        except Malformed as problem:
            detail = word(dig(body, "error", "code")) or word(dig(body, "error", "type")) or str(problem)
            return Reply(stop="malformed", detail=detail, usage=usage)
        return with_usage(reply, usage, request, self._cap(arguments))

    async def _send(self, connection: Connection, arguments: Json) -> Json | None:
        return await connection.send(arguments, self._cap(arguments))

    def _cap(self, arguments: Json) -> int:
        cap: int = arguments.get(self._output_cap) or arguments.get("max_completion_tokens", 0)
        return cap

    async def _open(self, sdk: Any, opened: AsyncExitStack) -> Any:
        """An async connection works only on the event loop that opened it, so none may outlive a conversation."""
        given = self._client
        # If the SDK made the client's pool, a new one is as good. The SDKs have no public way to ask.
        has_default_pool = type(getattr(given, "_client", None)).__name__ == "AsyncHttpxClientWrapper"
        if given is not None and not has_default_pool:
            # The user's transport must be kept. Closing after each reply leaves nothing of ours in an async pool.
            headers = {"Connection": "close"} if is_async(given) else None
            return given.with_options(max_retries=0, default_headers=headers)
        pool = await opened.enter_async_context(sdk.DefaultAsyncHttpxClient(verify=self._tls))
        if given is not None:
            return given.with_options(max_retries=0, http_client=pool)
        return await opened.enter_async_context(self._vendor.new_client(sdk, pool, self.name))

    @cached_property
    def _tls(self) -> Any:
        """Loading certificates is most of the cost of a new client, and a context belongs to no event loop."""
        import httpx2

        return httpx2.create_ssl_context()

    def _arguments(self, request: Request) -> Json:
        fields = {"model": self._id, self._output_cap: request.max_output_tokens, **self._write(request)}
        return without_nulls({**fields, **self._options})

    @abstractmethod
    def _write(self, request: Request) -> Json:
        """The request's prompt, messages and tools as the API's fields."""

    @abstractmethod
    def _read(self, body: Json) -> Reply:
        """The reply without its usage. Raises `Malformed`."""

    @abstractmethod
    def _tokens(self, body: Json) -> Tokens: ...


def with_usage(reply: Reply, usage: Usage | None, request: Request, cap: int) -> Reply:
    """Compatible servers call a reply complete though they cut it, or its prompt. Their own counts show it."""
    if reply.stop == "complete" and usage:
        if cap and usage.output_tokens == cap:
            reply = Reply(stop="cut_off", detail="max_tokens")
        elif was_truncated(request, (usage.input_tokens or 0) + usage.cached_tokens):
            reply = Reply(stop="cut_off", detail="prompt_truncated")
    return reply.but(usage=usage)
