"""What the adapters share: a client's life, one call with its retries, and what it cost."""

import asyncio
import importlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, ClassVar

from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.records import Usage
from agentgate.models.failures import Diagnosis, status_inside
from agentgate.models.prices import Price, Tokens, cost_at, listed_cost
from agentgate.models.protocol import Model, Reply, Request
from agentgate.models.retries import with_retries
from agentgate.models.vendors import Vendor
from agentgate.models.wire import Json, Malformed, json_object, without_nulls, word

# These would replace what an agent is shown, share a conversation between agents, or change the reply's form.
_RESERVED = frozenset(
    {"model", "system", "instructions", "messages", "input", "tools", "stream", "background", "n"}
    | {"conversation", "previous_response_id"}
)
_SLOW_TOKENS_PER_SECOND = 35


class Adapter(ABC):
    """A model behind a vendor's SDK. It holds no connection, so one object serves any number of runs.

    Args:
        model: The vendor's ID of the model.
        client: Your own SDK client, sync or async. It is neither changed nor closed. By default a client is made
            from the SDK's environment variables for each conversation.
        options: More arguments for the SDK's `create`, such as `thinking`. `None` leaves a field out.
        price: What tokens cost, where the price list does not know the model or you pay another rate.
        max_attempts: Tries of one call through rate limits and outages.
        max_wait: The most seconds between two tries, whatever the server asks for.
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
        max_wait: float = 20,
    ) -> None:
        if not isinstance(model, str) or not model.strip().removeprefix(f"{self._prefix}:"):
            raise UsageError(f'The model has no ID. Write "{self._prefix}:ID" or {type(self).__name__}("ID").')
        self._id = model.strip().removeprefix(f"{self._prefix}:")
        self.name = f"{self._prefix}:{self._id}"
        self._options = dict(options or {})
        if reserved := _RESERVED & {*self._options, *(self._options.get("extra_body") or ())}:
            raise UsageError(f"{self.name} cannot take the option {min(reserved)!r}: agentgate decides it. Remove it.")
        if max_attempts < 1 or max_wait < 0:
            raise UsageError("max_attempts must be 1 or more, and max_wait 0 or more.")
        if not isinstance(price, Price | None):
            raise UsageError("price must be an agentgate.models.Price, such as Price(input=3, output=15).")
        if client is None:
            self._vendor.require_installed(self.name)
        elif not any(base.__module__.startswith(f"{self._vendor.package}.") for base in client.__class__.__mro__):
            raise UsageError(
                f"{type(self).__name__} needs a client of the {self._vendor.package} package, "
                f"not {type(client).__name__}."
            )
        self._client = client
        self._price = price
        self._max_attempts = max_attempts
        self._max_wait = max_wait

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._id!r})"

    async def respond(self, request: Request) -> Reply:
        async with self.connect() as live:
            return await live.respond(request)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Model]:
        """The model for one conversation. A client made here is closed here, on the loop that used it."""
        async with AsyncExitStack() as opened:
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
            yield _Connection(self, sdk, client)

    async def _open(self, sdk: Any, opened: AsyncExitStack) -> Any:
        """An async connection works only on the event loop that opened it, so none may outlive a conversation."""
        given = self._client
        if given is not None and not _has_default_async_pool(given):
            # The user's transport must be kept. Closing after each reply leaves nothing of ours in an async pool.
            headers = {"Connection": "close"} if _is_async(given) else None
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

    def _usage(self, body: Json, url: str) -> Usage | None:
        tokens = self._tokens(body)
        if not tokens.input and not tokens.output:  # some servers write zeros where they do not count
            return None
        if self._price:
            cost = cost_at(self._price, tokens)
        else:  # the reply names the model behind an alias or a deployment
            model_ids = [each for each in (body.get("model"), self._id) if each and isinstance(each, str)]
            cost = listed_cost(tokens, model_ids, url, self._vendor.package)
        return Usage(input_tokens=tokens.input, output_tokens=tokens.output, cached_tokens=tokens.cache_read, cost=cost)

    @abstractmethod
    def _write(self, request: Request) -> Json:
        """The request's prompt, messages and tools as the API's fields."""

    @abstractmethod
    def _read(self, body: Json) -> Reply:
        """The reply without its usage. Raises `Malformed`."""

    @abstractmethod
    def _tokens(self, body: Json) -> Tokens: ...


def _is_async(client: Any) -> bool:
    return inspect.iscoroutinefunction(client.close)


def _has_default_async_pool(client: Any) -> bool:
    """Whether the SDK made the client's pool, so that a new one is as good. The SDKs have no public way to ask."""
    return type(getattr(client, "_client", None)).__name__ == "AsyncHttpxClientWrapper"


@dataclass(frozen=True, repr=False)
class _Connection:
    adapter: Adapter
    sdk: Any
    client: Any

    @property
    def name(self) -> str:
        return self.adapter.name

    async def respond(self, request: Request) -> Reply:
        adapter = self.adapter
        arguments = adapter._arguments(request)
        body = await with_retries(partial(self._attempt, arguments), adapter._max_attempts, adapter._max_wait)
        if body is None:
            return Reply(stop="malformed", detail="not a JSON object")
        usage = adapter._usage(body, str(self.client.base_url))
        try:
            reply = adapter._read(body)
        except Malformed as problem:
            return Reply(stop="malformed", detail=_error_word(body) or str(problem), usage=usage)
        cap = arguments.get(adapter._output_cap)
        if reply.stop == "complete" and usage and cap and usage.output_tokens == cap:
            # Compatible servers leave the ending out, or call a reply complete that they stopped at the cap.
            return Reply(stop="cut_off", detail=adapter._output_cap, usage=usage)
        return reply.model_copy(update={"usage": usage})

    async def _attempt(self, arguments: Json) -> Json | None:
        diagnosis = Diagnosis(self.name, self.adapter._vendor, self.client, self.adapter._client is None)
        try:
            response = await self._post(arguments)
        except self.sdk.APIStatusError as error:
            response = error.response
            body = json_object(response.content)
            raise diagnosis.http_error(response.status_code, body or {}, response.headers, arguments) from None
        except self.sdk.APITimeoutError:
            raise diagnosis.timed_out() from None
        except self.sdk.APIConnectionError:
            raise diagnosis.unreachable() from None
        except Exception as error:
            raise self._not_sent(error, arguments) from None
        body = json_object(response.content)
        if body and (status := status_inside(body)):
            raise diagnosis.http_error(status, body, response.headers, arguments)
        return body

    async def _post(self, arguments: Json) -> Any:
        import anyio.to_thread

        if self.client.timeout == self.sdk.DEFAULT_TIMEOUT:
            # A long reply needs longer. Under its default timeout, anthropic refuses to ask for one at all.
            seconds = max(
                self.client.timeout.read, arguments.get(self.adapter._output_cap, 0) / _SLOW_TOKENS_PER_SECOND
            )
            arguments = {"timeout": self.sdk.Timeout(seconds, connect=self.client.timeout.connect), **arguments}
        create = partial(self._resource.with_raw_response.create, **arguments)
        if _is_async(self.client):
            return (await create()).http_response
        # Unlike asyncio's executor, this lets a run end at its time limit while a sync client still waits.
        return (await anyio.to_thread.run_sync(create, abandon_on_cancel=True)).http_response

    @property
    def _resource(self) -> Any:
        return attrgetter(self.adapter._endpoint)(self.client)

    def _not_sent(self, error: Exception, arguments: Json) -> StepFailed:
        if isinstance(error, TypeError):
            known = inspect.signature(self._resource.create).parameters
            if unknown := [name for name in arguments if name not in known]:
                problem = f"The SDK of {self.name} has no option {unknown[0]!r}."
                return StepFailed("unknown_option", f'{problem} Correct it, or put it inside "extra_body".')
        problem = f"The SDK could not send a request to {self.name} ({type(error).__name__})."
        return StepFailed("client_error", f"{problem} Check the credentials and the model's options.")


def _error_word(body: Json) -> str | None:
    error = body.get("error")
    return word(error.get("code")) or word(error.get("type")) if isinstance(error, dict) else None
